// Tells a provider's refusal from other failures, by the HTTP status and by Pi's own retries.

import type { AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { Refusal, RefusalKind } from "./frames.ts";

export interface Response {
  status: number;
  headers: Record<string, string>;
}

/** Providers send an empty balance with the status of a rate limit or of a bad request, and name it in the body. */
const EMPTY_BALANCE = /insufficient_quota|billing_error|credit balance is too low|insufficient balance/i;

/** The Rust half is ../../../state/refusal.rs. */
function kindOf(status: number, error: string): RefusalKind | undefined {
  if ((status >= 401 && status <= 403) || EMPTY_BALANCE.test(error)) return "account";
  return status === 408 || status === 429 || status === 500 || status >= 502 ? "limit" : undefined;
}

/** In Unix milliseconds. */
export function resetOf({ headers }: Response, now: number): number | undefined {
  const resets: number[] = [];
  const after = headers["retry-after"];
  if (after) resets.push(/^[\d.]+$/.test(after) ? now + Number(after) * 1000 : Date.parse(after));
  if (headers["anthropic-ratelimit-unified-status"] === "rejected")
    resets.push(Number(headers["anthropic-ratelimit-unified-reset"]) * 1000);
  for (const window of ["primary", "secondary"])
    if (Number(headers[`x-codex-${window}-used-percent`]) >= 100)
      resets.push(Number(headers[`x-codex-${window}-reset-at`]) * 1000);
  const known = resets.filter((reset) => new Date(reset).getUTCFullYear() < 9999);
  return known.length > 0 ? Math.max(...known) : undefined;
}

export class Provider {
  refusal: Refusal | undefined;
  /** Of the request that is under way. */
  private response: (Response & { reset: number | undefined }) | undefined;
  private failure: Refusal | undefined;
  /** Pi has tried the run again, so it takes the error for a passing one. */
  private wasRetried = false;

  heard({ status, headers }: Response): void {
    this.response = { status, headers, reset: resetOf({ status, headers }, Date.now()) };
    if (status < 400) this.refusal = undefined;
  }

  observe(event: AgentSessionEvent): void {
    if (event.type === "agent_start") {
      [this.response, this.failure] = [undefined, undefined];
      if (!this.wasRetried) this.refusal = undefined;
    } else if (event.type === "message_end" && event.message.role === "assistant") {
      const { stopReason, errorMessage = "" } = event.message;
      this.failure = stopReason === "error" ? this.classify(errorMessage) : undefined;
      if (stopReason !== "error") [this.refusal, this.wasRetried] = [undefined, false];
      this.response = undefined;
    } else if (event.type === "auto_retry_start") {
      const until = new Date(Date.now() + event.delayMs).toISOString();
      const kind = this.failure?.kind ?? "unreachable";
      [this.refusal, this.wasRetried] = [{ kind, reason: event.errorMessage, until, goes_on: true }, true];
    } else if (event.type === "agent_settled") {
      [this.refusal, this.wasRetried] = [event.aborted ? undefined : this.failure, false];
    }
  }

  private classify(reason: string): Refusal | undefined {
    const { status = 0, reset } = this.response ?? {};
    // An overload can also arrive inside a response that began well.
    const passing = status === 0 ? "unreachable" : "limit";
    const kind = status >= 400 ? kindOf(status, reason) : this.wasRetried ? passing : undefined;
    const until = reset === undefined || status < 400 ? undefined : new Date(reset).toISOString();
    return kind && { kind, reason, until, goes_on: false };
  }
}
