// Makes side calls and forks on every distinct pair of API and compatibility flags in Pi's catalogue, in each state of a
// session. Pi's provider code, the bridge's and the host's are real, and the scripted model applies the providers' rules.
//
// Run by tests/e2e/replay.rs: node main.ts MODEL_PORT

import assert from "node:assert/strict";
import { normalizeContext } from "@earendil-works/pi-ai";
import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { Hiding } from "../../src/harness/pi/extension/hiding.ts";
import { serve } from "../../src/harness/pi/extension/side-calls.ts";
import { blocksOf } from "../model/cache.ts";
import { startHost } from "./host.ts";
import { STATES, system, tool, user } from "./states.ts";

const APIS = /^(anthropic-messages|openai-completions|(azure-)?openai-(codex-)?responses)$/;
const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "account" } };
/** Codex reads an account from its key. */
const apiKey = `a.${btoa(JSON.stringify(claims))}.b`;
const baseUrl = `http://127.0.0.1:${process.argv[2]}`;

const kinds = new Map();
for (const model of builtinModels().getModels()) {
  const { allowedFallbackModels: _, ...flags } = model.compat ?? {};
  const kind = JSON.stringify([model.api, flags, model.provider === "github-copilot"]);
  const isBetter = !kinds.has(kind) || (model.reasoning && model.input.includes("image"));
  if (APIS.test(model.api) && isBetter) kinds.set(kind, { ...model, baseUrl });
}

const providers = {};
for (const { api } of kinds.values()) providers[api] = await import(`@earendil-works/pi-ai/api/${api}`);

let lastBody: Record<string, unknown>;
function streamSimple(model, context, options) {
  const onPayload = async (built) => {
    lastBody = (await options.onPayload?.(built, model)) ?? built;
    return lastBody;
  };
  const all = { ...options, apiKey, transport: "sse", maxRetries: 0, onPayload };
  return providers[model.api].streamSimple(model, normalizeContext(context), all);
}

const reasoningAt = (thinking: string) => (thinking === "off" ? undefined : thinking);
const resultsOf = (reply) =>
  reply.content
    .filter(({ type }) => type === "toolCall")
    .map(({ id, name }) => ({ ...user("done"), role: "toolResult", toolCallId: id, toolName: name }));

async function reach(model, steps) {
  const messages = [];
  let last: object;
  for (const { add, thinking = "medium" } of steps) {
    messages.push(...(messages.length > 0 ? resultsOf(messages.at(-1)) : []), ...add);
    const covers = messages.findLast(({ role }) => role !== "system");
    const reply = await streamSimple(model, { messages }, { reasoning: reasoningAt(thinking) }).result();
    assert.match(reply.errorMessage ?? "scripted failure", /scripted failure/, "Pi's own request");
    last = {
      model,
      payload: lastBody,
      covers,
      thinking,
      reply: reply.stopReason === "stop" ? reply : undefined,
    };
    messages.push(reply);
  }
  return { messages, last };
}

/** Apart from markers, and from the system messages at the capture's end, which move behind a question. */
function assertExtends(capture) {
  const plain = (body) => blocksOf(body).map(({ cache_control: _, ...block }) => JSON.stringify(block));
  const end = capture.messages?.findLastIndex(({ role }) => role !== "system");
  const kept = plain(capture.system ? { ...capture, messages: capture.messages.slice(0, end + 1) } : capture);
  assert.deepEqual(plain(lastBody).slice(0, kept.length), kept);
  assert.doesNotMatch(JSON.stringify(lastBody), /standin|pix-\w{8}-/);
}

async function askOnTheSide(host, { messages, last }) {
  const ctx = {
    isIdle: () => true,
    modelRegistry: { streamSimple },
    sessionManager: { getSessionId: () => "id" },
  };
  const extensionRunner = { emitBeforeProviderHeaders: (headers) => headers };
  const session = { messages, agent: {}, extensionRunner };
  const hiding = new Hiding({}, { hasContextPlugin: () => false });
  const place = { pi: {}, ctx, session, capture: { last }, link: host.link, hiding };
  for (const exchanges of [[], [{ question: "earlier", answer: "yes" }]]) {
    const call = await serve("replay", { prompt: "aside", exchanges }, place, undefined);
    assert.deepEqual([call.error, call.text], [undefined, "echo: aside"]);
    assertExtends(last.payload);
  }
  return serve("capture", true, place, undefined);
}

async function fork(host, { messages, last }, capture) {
  const { model, thinking } = last;
  const agent = { convertToLlm: (all) => all, state: { thinkingLevel: thinking } };
  const session = { messages: [...messages], agent, thinkingLevel: thinking, modelRuntime: { streamSimple } };
  const place = { session, capture: {}, link: host.link };
  await host.inherit(capture);
  serve("inherit", { note: "still running", capture }, place, undefined);
  agent.onPayload = (whole) => place.capture.rewrite(whole, model, async (payload) => payload);
  const send = async (...added) => {
    session.messages.push(...added);
    const context = { messages: await agent.convertToLlm(session.messages) };
    const options = { reasoning: reasoningAt(thinking), onPayload: agent.onPayload };
    const reply = await session.modelRuntime.streamSimple(model, context, options).result();
    assert.equal(reply.errorMessage, undefined);
    assert.ok(place.capture.rewrite, "the fork has stopped replaying");
    session.messages.push(reply, ...resultsOf(reply));
  };
  await send(
    system({ sections: { cwd: "/worktree" }, toolsRemoved: [{ name: "delegate" }] }),
    user("@tool read {}"),
  );
  assertExtends(last.payload);
  assert.equal(
    JSON.stringify(lastBody).includes("/worktree"),
    model.compat?.supportsMidConvoSystemMessages === true,
  );
  await send(system({ toolsAdded: [tool("gained")] }));
  assert.match(JSON.stringify(lastBody), /The tool gained/);
}

const host = await startHost();
const failures = [];
for (const model of kinds.values()) {
  for (const [name, steps] of Object.entries(STATES)) {
    try {
      const state = await reach(model, steps());
      await fork(host, state, await askOnTheSide(host, state));
    } catch (error) {
      failures.push(`${model.provider}/${model.id} (${model.api}) ${name}: ${error.stack.slice(0, 700)}`);
    }
  }
}
await host.close();
console.log(
  `${kinds.size} kinds of model in ${Object.keys(STATES).length} states, ${failures.length} failures`,
);
console.error(failures.slice(0, 10).join("\n"));
process.exit(failures.length > 0 ? 1 : 0);
