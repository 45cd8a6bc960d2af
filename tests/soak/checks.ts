// Compares what was acknowledged with Pi's own session files.

import { readFileSync } from "node:fs";
import { delegations, sent, waits } from "./senders.ts";
import { count, problems } from "./tools.ts";

function promptsOf(session): string[] {
  const entries = readFileSync(session.file, "utf8").split("\n").filter(Boolean);
  const messages = entries
    .map((line) => JSON.parse(line).message)
    .filter((message) => message?.role === "user");
  return messages.map(({ content }) => (typeof content === "string" ? content : content[0].text));
}

export function checkTranscript(session, mail: Map<string, { state; reason; answer }>) {
  const prompts = promptsOf(session);
  const firstLines = prompts.map((prompt) => prompt.split("\n")[0]);
  const latest = { steer: -1, follow_up: -1 };
  for (const { id, mode, acknowledged } of sent.filter((message) => message.session === session.id)) {
    const [at, stored] = [firstLines.indexOf(id), mail.get(id)];
    if (at !== firstLines.lastIndexOf(id)) problems.push(`${id} arrived twice`);
    if (!acknowledged) continue;
    count(`${stored?.state} messages`);
    if (at < 0 && !stored?.reason) problems.push(`${id} is lost: ${JSON.stringify(stored)}`);
    if (at < 0) count(`never delivered: ${stored?.reason}`);
    if (at >= 0 && at < latest[mode]) problems.push(`${id} is out of order`);
    latest[mode] = Math.max(latest[mode], at);
    // A steer may have joined its run, and then has the last word.
    const answersTo = prompts.findLastIndex((prompt) =>
      `echo: ${prompt}`.startsWith(stored?.answer?.split("\n")[0]),
    );
    if (stored?.state === "answered" && answersTo < at)
      problems.push(`${id} got an earlier answer: ${stored.answer}`);
  }
  for (const { id, label } of delegations.filter(
    ({ parent, hasParent }) => hasParent && parent === session.id,
  )) {
    const results = prompts.filter((prompt) => prompt.includes(`general-${label}`)).length;
    const hasFailed = [...mail].some(
      ([key, { reason }]) => key.includes(id) && key.includes("result") && reason,
    );
    count("delegations");
    if (results !== 1 && !(results === 0 && hasFailed)) problems.push(`${label} reported ${results} times`);
  }
}

export async function checkWaiters(mail: Map<string, { state; answer }>) {
  for (const { id, code, value, stderr } of await Promise.all(waits)) {
    count("waiters");
    if (code === 0 ? value.answer !== mail.get(id).answer : !stderr)
      problems.push(`${id}'s waiter was misled`);
  }
}
