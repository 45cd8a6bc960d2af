// What is reported of a message for each way in which a run can go.

import assert from "node:assert/strict";
import { test } from "node:test";
import { markFollowUps } from "../../src/harness/pi/extension/answers.ts";
import { Deliveries } from "../../src/harness/pi/extension/deliveries.ts";

/** A `Deliveries`, and as much of a session as it asks for. */
function setUp() {
  const [reports, entries, steering] = [[], [], []];
  let disposition = "started";
  const session = {
    prompt: async (text, { preflightResult }) => {
      if (disposition === "refused") throw new Error("No API key");
      if (disposition === "queued") steering.push(text);
      preflightResult(disposition);
    },
    getSteeringMessages: () => steering,
    getFollowUpMessages: () => [],
    clearQueue: () => steering.splice(0),
  };
  const deliveries = new Deliveries(session, { sessionManager: { getEntries: () => entries } }, (report) =>
    reports.push(report),
  );
  const say = (message) => {
    deliveries.observe({ type: "message_start", message });
    deliveries.observe({ type: "message_end", message });
    entries.push({ type: "message", message });
    return message;
  };
  const deliver = (id, how) => {
    disposition = how;
    return deliveries.deliver({ id, text: id, when: ["idle", "running"] });
  };
  return {
    deliveries,
    steering,
    deliver,
    startRun: async (id) => {
      await deliver(id, "started");
      deliveries.observe({ type: "agent_start" });
      return say({ role: "user", content: id });
    },
    reply: (content, stopReason = "stop", errorMessage = undefined) =>
      say({ role: "assistant", content: [{ type: "text", text: content }], stopReason, errorMessage }),
    say,
    settle: (aborted = false) => deliveries.observe({ type: "agent_settled", aborted }),
    story: (id) =>
      reports
        .filter(({ ids }) => ids.includes(id))
        .map(({ state, text }) => (text ? `${state}: ${text}` : state)),
  };
}

test("a message is tagged, and gets the last reply of its run", async () => {
  const { startRun, reply, settle, story } = setUp();
  const message = await startRun("a");
  reply("Let me look.", "toolUse");
  reply("Done.");
  settle();
  assert.deepEqual(message.pix, { id: "a" });
  assert.deepEqual(story("a"), ["admitted", "delivered", "answered: Done."]);
});

test("a run that fails or is aborted gives its reason", async () => {
  const { startRun, reply, settle, story } = setUp();
  await startRun("a");
  reply("", "error", "overloaded");
  settle();
  await startRun("b");
  reply("half", "aborted");
  settle(true);
  await startRun("c");
  settle();
  assert.deepEqual(
    ["a", "b", "c"].map((id) => story(id).at(-1)),
    ["failed: overloaded", "aborted: its run was aborted", "failed: its run ended without a reply"],
  );
});

test("a message that Pi refuses or a hook swallows fails at once", async () => {
  const { deliver, story, deliveries } = setUp();
  await deliver("a", "refused");
  await deliver("b", "handled");
  assert.deepEqual(story("a"), ["failed: No API key"]);
  assert.match(story("b")[0], /^failed: .*swallowed/);
  assert.deepEqual(deliveries.unfinished(), []);
});

test("a steer that came too late for its run is returned", async () => {
  const { startRun, deliver, reply, settle, story, steering } = setUp();
  await startRun("a");
  reply("Done.");
  await deliver("late", "queued");
  settle();
  assert.deepEqual([story("late"), steering], [["admitted", "returned"], []]);
});

test("a person's queued message is not cleared along with ours", async () => {
  const { startRun, deliver, reply, settle, story, steering } = setUp();
  await startRun("a");
  reply("Done.");
  await deliver("late", "queued");
  steering.push("typed");
  settle();
  assert.deepEqual([story("late"), steering], [["admitted"], ["late", "typed"]]);
});

test("when Pi leaves the session, the host is left to end its messages", async () => {
  const { startRun, reply, settle, deliveries } = setUp();
  await startRun("a");
  deliveries.ending = "leave";
  reply("", "aborted");
  settle(true);
  assert.deepEqual(deliveries.unfinished(), [{ ids: ["a"], state: "delivered" }]);
});

test("a follow-up that Pi takes into the run ends the answer, and a steer does not", async () => {
  const { startRun, say, reply, settle, story } = setUp();
  const session = { agent: { followUp: say } };
  markFollowUps(session);
  await startRun("a");
  reply("First.");
  say({ role: "user", content: "a steer" });
  reply("Corrected.");
  session.agent.followUp({ role: "custom", content: "an extension's follow-up" });
  assert.equal(story("a").at(-1), "answered: Corrected.");
  reply("", "aborted");
  settle(true);
  assert.equal(story("a").length, 3);
});

test("an abort counts only before the final reply", async () => {
  const { startRun, reply, settle, story } = setUp();
  await startRun("a");
  reply("Done.");
  settle(true);
  await startRun("b");
  reply("Let me look.", "toolUse");
  settle(true);
  assert.deepEqual(
    [story("a").at(-1), story("b").at(-1)],
    ["answered: Done.", "aborted: its run was aborted"],
  );
});

test("of the steers that leave Pi's queue, those that pix recalled are returned", async () => {
  const { startRun, deliver, settle, story, steering, deliveries } = setUp();
  await startRun("a");
  await deliver("recalled", "queued");
  await deliver("escaped", "queued");
  steering.length = 0;
  assert.deepEqual([deliveries.recall("recalled"), deliveries.recall("typed")], [true, false]);
  settle(true);
  assert.equal(story("recalled").at(-1), "returned");
  assert.match(story("escaped").at(-1), /^aborted: .*editor/);
});
