// What a session is doing, and whether a person knows how its last run ended.

import type { AgentSessionEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { LiveState } from "./frames.ts";
import { isHeadless } from "./headless.ts";
import type { HostLink } from "./link.ts";

const [FOCUS_IN, FOCUS_OUT] = ["\x1b[I", "\x1b[O"];
/** Where a terminal does not report focus, someone who typed this recently is taken to be there. */
const STILL_THERE_MS = 30_000;

export class Attention {
  private readonly link: HostLink;
  private readonly changed: () => void;
  /** The results of other modes go to the program that runs Pi. */
  private readonly isForPerson: boolean;
  private readonly tools = new Map<string, string>();
  private lastError: string | undefined;
  private failure: string | undefined;
  private unseen = false;
  private hasFocus: boolean | undefined;
  private lastKeyAt = 0;
  private hasRun = false;

  constructor(ctx: ExtensionContext, link: HostLink, changed: () => void) {
    this.link = link;
    this.changed = changed;
    this.isForPerson = ctx.mode === "tui" || isHeadless(ctx);
    // Pi keeps focus reports from extensions' own input handlers.
    if (ctx.mode === "tui") process.stdin.on("data", this.hear);
  }

  close(): void {
    process.stdin.off("data", this.hear);
  }

  describe(): Pick<LiveState, "tool" | "failure" | "unseen"> {
    const tool = [...new Set(this.tools.values())].join(", ") || undefined;
    return { tool, failure: this.failure, unseen: this.unseen };
  }

  observe(event: AgentSessionEvent): void {
    if (event.type === "tool_execution_start") this.tools.set(event.toolCallId, event.toolName);
    else if (event.type === "tool_execution_end") this.tools.delete(event.toolCallId);
    else if (event.type === "message_end" && event.message.role === "assistant") {
      const { stopReason, errorMessage } = event.message;
      this.lastError = stopReason === "error" ? (errorMessage ?? "its run failed") : undefined;
    } else if (event.type === "agent_start") {
      [this.lastError, this.failure, this.unseen] = [undefined, undefined, false];
      this.hasRun = true;
    } else if (event.type === "agent_settled") {
      this.tools.clear();
      this.failure = event.aborted ? undefined : this.lastError;
      this.unseen = this.isForPerson;
      if (this.unseen && this.hasFocus !== false) void this.checkWatched();
    }
  }

  /** Whether anyone has pressed a key in this terminal since the session began. */
  get hasHadKeys(): boolean {
    return this.lastKeyAt > 0;
  }

  /** For a session that comes back as it was left. */
  recall({ unseen, failure }: { unseen: boolean; failure: string | null }): void {
    if (this.hasHadKeys || this.hasRun) return;
    [this.unseen, this.failure] = [unseen, failure ?? undefined];
    this.changed();
  }

  forgetFailure(opening: string): void {
    if (!this.failure?.startsWith(opening)) return;
    this.failure = undefined;
    this.changed();
  }

  markSeen(): void {
    if (!this.unseen) return;
    this.unseen = false;
    this.changed();
  }

  private async checkWatched(): Promise<void> {
    const isVisible = await this.link.call<boolean | null>("is_visible", null).catch(() => false);
    if (isVisible ?? this.hasFocus ?? Date.now() - this.lastKeyAt < STILL_THERE_MS) this.markSeen();
  }

  private readonly hear = (data: string | Buffer): void => {
    const input = data.toString();
    if (input.endsWith(FOCUS_OUT)) this.hasFocus = false;
    else if (input.includes(FOCUS_IN)) {
      this.hasFocus = true;
      this.markSeen();
    } else if (!/^.(\]|P|\[[?<]|\[[\d;]*[tnR]$)/.test(input)) {
      // Neither the mouse nor the terminal's answer to a query, so a key.
      [this.lastKeyAt, this.hasFocus] = [Date.now(), this.hasFocus === undefined ? undefined : true];
      this.unseen ||= this.failure !== undefined;
      this.failure = undefined;
      this.markSeen();
    }
  };
}
