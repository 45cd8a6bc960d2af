// What the bridge takes for a provider's refusal, and for its end.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Provider, resetOf } from "../../src/harness/pi/extension/provider.ts";

const ended = (stopReason, errorMessage?) => ({
  type: "message_end",
  message: { role: "assistant", stopReason, errorMessage },
});

function after(status, error, { aborted = false } = {}) {
  const provider = new Provider();
  provider.observe({ type: "agent_start" });
  provider.heard({ status, headers: {} });
  provider.observe(ended("error", error));
  provider.observe({ type: "agent_settled", aborted });
  return provider.refusal?.kind;
}

test("the reset is the latest time that the headers give", () => {
  const reset = (headers) => resetOf({ status: 429, headers }, 1_000);
  assert.equal(reset({ "retry-after": "1.5" }), 2_500);
  assert.equal(reset({ "retry-after": "Thu, 01 Jan 1970 00:01:00 GMT" }), 60_000);
  const plan = { "anthropic-ratelimit-unified-reset": "90", "retry-after": "1" };
  assert.equal(reset({ ...plan, "anthropic-ratelimit-unified-status": "rejected" }), 90_000);
  assert.equal(reset({ ...plan, "anthropic-ratelimit-unified-status": "allowed" }), 2_000);
  assert.equal(reset({ "x-codex-secondary-used-percent": "100", "x-codex-secondary-reset-at": "7" }), 7_000);
  for (const nonsense of ["soon", "1.2.3", "9".repeat(30)])
    assert.equal(reset({ "retry-after": nonsense }), undefined);
});

test("the status decides, and an error's words only tell an empty balance from a limit", () => {
  for (const status of [429, 500, 529]) assert.equal(after(status, "no"), "limit");
  assert.equal(after(401, "no"), "account");
  assert.equal(after(429, '{"code":"insufficient_quota"}'), "account");
  assert.equal(after(400, "rate limit exceeded"), undefined);
  assert.equal(after(200, "rate limit exceeded"), undefined);
  assert.equal(after(429, "no", { aborted: true }), undefined);
});

test("while Pi retries it goes on by itself, and an answer ends the refusal", () => {
  const provider = new Provider();
  provider.heard({ status: 429, headers: {} });
  provider.observe(ended("error", "slow down"));
  provider.observe({ type: "auto_retry_start", delayMs: 2_000, errorMessage: "slow down" });
  provider.observe({ type: "agent_start" });
  assert.deepEqual([provider.refusal.kind, provider.refusal.goes_on], ["limit", true]);
  provider.heard({ status: 200, headers: {} });
  assert.equal(provider.refusal, undefined);
});
