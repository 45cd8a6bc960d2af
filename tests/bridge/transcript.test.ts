// Reads entries that Pi's own SessionManager has made.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { describeSession, lastAnswer, sinceLastPrompt } from "../../src/harness/pi/extension/transcript.ts";

function conversation(...texts) {
  const sessionManager = SessionManager.inMemory("/project");
  const ids = texts.map((text, at) =>
    sessionManager.appendMessage({
      role: at % 2 ? "assistant" : "user",
      content: text ? [{ type: "text", text }] : [],
      usage: at % 2 ? { input: 10, cacheRead: 5, cost: { total: 0.25 } } : undefined,
      timestamp: at,
    }),
  );
  return { ids, sessionManager, getContextUsage: () => undefined };
}

test("the last answer is the active branch's last reply with text", () => {
  const ctx = conversation("one", "first", "two", "second", "three", "");
  assert.equal(lastAnswer(ctx).content, "second");
  ctx.sessionManager.branch(ctx.ids[1]);
  assert.equal(lastAnswer(ctx).content, "first");
  assert.equal(lastAnswer(conversation("one")), undefined);
});

test("the exchange since the last prompt starts with that prompt", () => {
  const said = sinceLastPrompt(conversation("one", "first", "two", "second"));
  assert.deepEqual(
    said.map(({ content }) => content[0].text),
    ["two", "second"],
  );
});

test("a session's cost counts every branch", () => {
  const ctx = conversation("  one", "first", "two", "second");
  ctx.sessionManager.branch(ctx.ids[1]);
  const { title, messages, cost, tokens } = describeSession(ctx);
  assert.deepEqual([title, messages, cost], ["one", 4, 0.5]);
  assert.deepEqual(tokens, { input: 20, output: 0, cache_read: 10, cache_write: 0 });
});

test("a fork of a delegate is no delegate", () => {
  const ctx = conversation();
  ctx.sessionManager.appendCustomEntry("pix.delegate", { session: "another", parent: "theirs" });
  assert.equal(describeSession(ctx).delegator, undefined);
  ctx.sessionManager.appendCustomEntry("pix.delegate", {
    session: ctx.sessionManager.getSessionId(),
    parent: "ours",
  });
  assert.equal(describeSession(ctx).delegator, "ours");
});
