// What Pi is doing. The host hears of each change.

import type {
  AgentSession,
  AgentSessionEvent,
  ExtensionAPI,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import type { Aborter } from "./aborter.ts";
import type { Attachment } from "./attachment.ts";
import { Attention } from "./attention.ts";
import type { Deliveries } from "./deliveries.ts";
import type { Activity, LiveState, Silence } from "./frames.ts";
import type { HostLink } from "./link.ts";
import { OpenDialogs } from "./open-dialogs.ts";
import { describePricing } from "./pricing.ts";
import { Provider } from "./provider.ts";
import { describeSession } from "./transcript.ts";

const BUSY_CHECK_MS = 20;
const QUIET_CHANGES = [
  "session_info_changed",
  "model_select",
  "thinking_level_select",
  "session_before_compact",
  "session_compact",
  "session_before_tree",
  "session_tree",
  "turn_end",
] as const;

interface StatusSources {
  link: HostLink;
  session: AgentSession | undefined;
  deliveries: Deliveries;
  aborter: Aborter;
  /** None during a reload. */
  attachment(): Attachment | undefined;
  hasJob(): boolean;
  isTypedRun(): boolean;
}

export class Status {
  readonly attention: Attention;
  readonly openDialogs = new OpenDialogs(() => this.publish());
  /** The title of the one that is open. */
  dialog: string | undefined;
  /** When Pi last did anything, on a clock that stands still while the machine sleeps. */
  stirredAt = performance.now();
  private readonly provider = new Provider();
  private readonly sources: StatusSources;
  private readonly awaitingReady: (() => void)[] = [];
  private ready = false;
  private aborting = false;
  private lastState = "";
  private busyCheck: NodeJS.Timeout | undefined;

  constructor(ctx: ExtensionContext, sources: StatusSources) {
    this.sources = sources;
    this.attention = new Attention(ctx, sources.link, () => this.publish());
  }

  listen(pi: ExtensionAPI): void {
    for (const change of QUIET_CHANGES) pi.on(change as "session_tree", () => this.publish());
    const showDialog = (title: string | undefined) => {
      [this.dialog, this.stirredAt] = [title, performance.now()];
      this.publish();
    };
    pi.on("ui_prompt_start", ({ title, kind }) => {
      showDialog(title ?? kind);
      this.sources.deliveries.dialogOpened();
    });
    pi.on("after_provider_response", (response) => {
      const wasRefused = this.provider.refusal !== undefined;
      this.provider.heard(response);
      if (wasRefused) this.publish();
    });
    pi.on("ui_prompt_end", () => showDialog(undefined));
  }

  /** Call it before `deliveries` sees the event, because its reports send the state along. */
  observe(event: AgentSessionEvent): void {
    this.attention.observe(event);
    this.provider.observe(event);
    if (event.type === "agent_settled") this.aborting = false;
  }

  /** Holds mail back, because Pi drops a steering message that arrives while its run is being aborted. */
  runIsAborting(): void {
    this.aborting = this.sources.deliveries.inRun;
  }

  /** Whether Pi may be given messages: not while it starts, reloads or ends. */
  setReady(ready: boolean): void {
    this.ready = ready;
    if (ready) for (const resume of this.awaitingReady.splice(0)) resume();
    this.publish();
  }

  async whenReady(): Promise<void> {
    while (!this.ready) await new Promise<void>((resume) => this.awaitingReady.push(resume));
  }

  activity(): Activity {
    const { deliveries, aborter, session } = this.sources;
    const ctx = this.sources.attachment()?.ctx;
    if (!ctx || !this.ready || this.aborting || aborter.isUnderway || deliveries.ending) return "busy";
    // An extension asks while it prepares the run, which `--mode now` must be able to end.
    if (this.dialog !== undefined && session?.isStreaming) return "running";
    // Pi's idle flag and the run's events disagree while Pi compacts, and for a moment as a run starts or ends.
    if (ctx.isIdle() === deliveries.inRun) return "busy";
    if (deliveries.inRun) return "running";
    return this.sources.hasJob() ? "busy" : "idle";
  }

  silence(): Silence {
    const seconds = (performance.now() - this.stirredAt) / 1000;
    return { seconds, tool: this.attention.describe().tool, refusal: this.provider.refusal };
  }

  /** For a host that has just started. */
  introduce(attachment: Attachment): LiveState {
    const state = this.state(attachment);
    this.lastState = JSON.stringify(state);
    return state;
  }

  publish(): void {
    const attachment = this.sources.attachment();
    if (!attachment) return;
    clearInterval(this.busyCheck);
    try {
      const state = this.state(attachment);
      const text = JSON.stringify(state);
      if (text !== this.lastState) this.sources.link.notify("state", state);
      this.lastState = text;
      // No event marks every end of being busy, a failed branch summary for one.
      if (state.activity === "busy" && this.ready) this.busyCheck = this.whenNotBusy();
    } catch {
      // The context went stale without a shutdown event.
    }
  }

  private state({ ctx, loadedAt, trusts }: Attachment): LiveState {
    const { session, deliveries } = this.sources;
    return {
      activity: this.activity(),
      dialog: this.dialog,
      question: this.dialog === undefined ? undefined : this.openDialogs.shown(),
      is_typed: this.sources.isTypedRun(),
      ...this.attention.describe(),
      refusal: this.provider.refusal,
      loaded_at: loadedAt,
      hops: deliveries.hops,
      trusts,
      steered: session ? session.getSteeringMessages().length > 0 : ctx.hasPendingMessages(),
      session: { ...describeSession(ctx), ...describePricing(ctx, session) },
    };
  }

  private whenNotBusy(): NodeJS.Timeout {
    return setInterval(() => {
      try {
        if (this.activity() !== "busy") this.publish();
      } catch {
        clearInterval(this.busyCheck);
      }
    }, BUSY_CHECK_MS).unref();
  }
}
