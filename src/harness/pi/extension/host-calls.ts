// Acts on what the host asks of this Pi, and keeps what the host has declared.

import type { AgentSession, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Aborter } from "./aborter.ts";
import type { Attachment } from "./attachment.ts";
import { type Brake, OUT_OF_BUDGET } from "./brake.ts";
import type { Deliveries } from "./deliveries.ts";
import type { Declarations, Delivery, MailReport, Stuck } from "./frames.ts";
import type { LateParts } from "./late-parts.ts";
import type { HostLink } from "./link.ts";
import { answerForNeighbour } from "./neighbours.ts";
import type { DialogAnswer } from "./open-dialogs.ts";
import type { Shown } from "./screen.ts";
import type { Status } from "./status.ts";

interface BridgeParts {
  link: HostLink;
  session: AgentSession | undefined;
  status: Status;
  deliveries: Deliveries;
  aborter: Aborter;
  brake: Brake;
  late: LateParts;
  /** None during a reload. */
  attachment(): Attachment | undefined;
  attached(): Promise<Attachment>;
  report(report: MailReport): void;
  show(): void;
}

export class HostCalls {
  declarations: Declarations = { tools: [], commands: [], events: [], guards: [], guarded: [], keys: [] };
  shown: Shown = { footer: [], widgets: {} };
  wantsTurns = false;
  /** A person has given this session input, so a stop that is only for unused sessions spares it. */
  isUsed = false;
  /** The plugins that made earlier hosts hang. */
  readonly stuckPlugins: Stuck[] = [];
  private readonly parts: BridgeParts;

  constructor(parts: BridgeParts) {
    this.parts = parts;
  }

  private deliver(delivery: Delivery): Promise<void> | undefined {
    if (delivery.when.includes(this.parts.status.activity())) return this.parts.deliveries.deliver(delivery);
    this.parts.status.publish();
    this.parts.report({ ids: [delivery.id], state: "returned" });
    return undefined;
  }

  /** While Pi is busy, its reload resolves and does nothing. */
  private async reload(before: Attachment): Promise<boolean> {
    if (this.parts.status.activity() !== "idle" || this.parts.status.dialog !== undefined) return false;
    await before.reload();
    // First the state, so that whoever hears of the reload finds its time.
    this.parts.status.publish();
    return this.parts.attachment() !== before;
  }

  private stop(ctx: ExtensionContext, ifUnused: boolean): "stopping" | "busy" | "used" {
    if (ifUnused && (this.isUsed || (ctx.mode === "tui" && ctx.ui.getEditorText() !== ""))) return "used";
    if (
      ifUnused &&
      (this.parts.status.activity() !== "idle" || this.parts.deliveries.unfinished().length > 0)
    )
      return "busy";
    this.parts.deliveries.ending = "stop";
    // After the reply has gone out.
    setImmediate(() => this.parts.attachment()?.quit(this.parts.aborter));
    return "stopping";
  }

  async serve(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    switch (method) {
      case "deliver":
        return this.deliver(params as Delivery);
      case "want_turns":
        this.wantsTurns = params as boolean;
        return;
      case "want_events":
        if (this.parts.late.sharing) this.parts.late.sharing.wantsEvents = params as boolean;
        return;
      case "capture":
      case "replay":
      case "rebuild":
      case "summarize":
      case "inherit":
        return this.parts.late.sideCall(method, params, signal);
      case "job":
      case "share":
      case "move":
      case "end_job":
      case "rpc":
        return this.parts.late.serveClient(method, params);
      case "silence":
        return this.parts.status.silence();
      case "mark_seen":
        return this.parts.status.attention.markSeen();
      case "mark_unseen":
        return this.parts.status.attention.recall(params as { unseen: boolean; failure: string | null });
      case "answer_dialog":
        return this.parts.status.openDialogs.answer(params as DialogAnswer);
      case "budget": {
        const { is_capped: isCapped, is_spent: isSpent } = params as Record<string, boolean>;
        this.parts.brake.isCapped = isCapped;
        return isSpent || this.parts.status.attention.forgetFailure(OUT_OF_BUDGET);
      }
      case "request":
        return answerForNeighbour(params as Record<string, unknown>);
      case "reload":
        return this.reload(await this.parts.attached());
      case "declare":
        this.declarations = params as Declarations;
        return this.parts.attachment()?.declare(this.declarations, this.parts.deliveries.inRun);
      case "screen":
        this.shown = params as Shown;
        return this.parts.show();
      case "restarting": {
        const { reason, stuck } = params as { reason: string; stuck: Stuck | null };
        if (stuck) this.stuckPlugins.push(stuck);
        return this.parts.link.expectEnd(reason);
      }
    }
    const attachment = this.parts.attachment() ?? (await this.parts.attached());
    signal.throwIfAborted();
    if (method === "stop") return this.stop(attachment.ctx, (params as { ifUnused: boolean }).ifUnused);
    if (method === "compact") signal.addEventListener("abort", () => this.parts.session?.abortCompaction());
    if (method === "abort") return this.parts.aborter.abort(attachment.ctx);
    return attachment.serve(method, params, signal);
  }
}
