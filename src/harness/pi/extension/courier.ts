// Hands messages to Pi, tags them, and reports what became of each.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Delivery, describe, type MailReport } from "./protocol.ts";
import { textOf, wasAborted } from "./transcript.ts";

const BLIND_PATIENCE_MS = 10_000;
const BLIND_CHECK_MS = 20;

export type RunEvent =
  | { type: "agent_start" }
  | { type: "message_start" | "message_end"; message: AgentMessage }
  | { type: "agent_settled"; aborted?: boolean };

interface Parcel {
  id: string;
  /** As it stands in Pi's queue, after input hooks. */
  text: string;
  stage: "offered" | "starting" | "queued" | "writing" | "delivered";
  message?: AgentMessage;
  hops: Delivery["hops"];
}

export class Courier {
  /** From a run's start until everyone has heard that it settled. */
  inRun = false;
  /** How many messages between sessions led to the present work. */
  hops = 0;
  /** Set once the session is on its way out, by pix's request or otherwise. */
  ending: "stop" | "leave" | undefined;
  private readonly session: AgentSession | undefined;
  private readonly transcript: ExtensionContext["sessionManager"];
  private readonly send: (report: MailReport) => void;
  private parcels: Parcel[] = [];
  private lastReply: AssistantMessage | undefined;

  constructor(session: AgentSession | undefined, ctx: ExtensionContext, send: (report: MailReport) => void) {
    this.session = session;
    this.transcript = ctx.sessionManager;
    this.send = send;
  }

  /** Where each unfinished message stands, for a host that has just started. */
  unfinished(): MailReport[] {
    return this.parcels.map(({ id, stage }) => ({
      ids: [id],
      state: stage === "offered" || stage === "delivered" ? stage : "admitted",
    }));
  }

  async deliver({ id, text, when, hops }: Delivery, pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
    const parcel: Parcel = { id, text, hops, stage: "offered" };
    this.parcels.push(parcel);
    const deliverAs = when.includes("running") ? "steer" : "followUp";
    try {
      if (this.session) await this.prompt(this.session, parcel, deliverAs);
      else await this.promptBlind(pi, ctx, parcel, deliverAs);
    } catch (error) {
      // Later failures belong to the run, and are reported when it settles.
      if (parcel.stage === "offered") this.finish([parcel], "failed", describe(error));
    }
  }

  observe(event: RunEvent): void {
    this.confirmWritten();
    if (event.type === "agent_start") {
      this.inRun = true;
      this.lastReply = undefined;
    } else if (event.type === "agent_settled") {
      this.inRun = false;
      this.settle(wasAborted(event, this.lastReply));
    } else if (event.message.role === "assistant") {
      this.lastReply = event.message;
    } else if (event.message.role === "user") {
      if (event.type === "message_start") this.recognise(event.message);
      else this.tag(event.message);
    }
  }

  private async prompt(session: AgentSession, parcel: Parcel, as: "steer" | "followUp"): Promise<void> {
    await session.prompt(parcel.text, {
      source: "extension",
      streamingBehavior: as,
      expandPromptTemplates: false,
      preflightResult: (disposition) => {
        if (disposition === "started") this.admit(parcel, "starting");
        else if (disposition === "queued") {
          const queue = as === "steer" ? session.getSteeringMessages() : session.getFollowUpMessages();
          parcel.text = queue.at(-1) ?? parcel.text;
          this.admit(parcel, "queued");
        } else this.finish([parcel], "failed", "another extension's input hook swallowed it");
      },
    });
  }

  /** `sendUserMessage` says nothing back, so a message that leaves no trace counts as refused. */
  private async promptBlind(
    pi: ExtensionAPI,
    ctx: ExtensionContext,
    parcel: Parcel,
    deliverAs: "steer" | "followUp",
  ): Promise<void> {
    const startsRun = ctx.isIdle();
    parcel.stage = startsRun ? "starting" : "queued";
    pi.sendUserMessage(parcel.text, { deliverAs });
    for (let quiet = 0; quiet < BLIND_PATIENCE_MS; quiet += BLIND_CHECK_MS) {
      await new Promise((resolve) => setTimeout(resolve, BLIND_CHECK_MS));
      if (parcel.message || (startsRun ? !ctx.isIdle() : ctx.hasPendingMessages())) {
        this.send({ ids: [parcel.id], state: "admitted" });
        return;
      }
    }
    this.finish([parcel], "failed", "Pi did not take it (no credentials, or an input hook swallowed it)");
  }

  private admit(parcel: Parcel, stage: "starting" | "queued"): void {
    parcel.stage = stage;
    this.send({ ids: [parcel.id], state: "admitted" });
  }

  private recognise(message: AgentMessage & { role: "user" }): void {
    const text = textOf(message);
    const parcel = this.at("starting")[0] ?? this.at("queued").find((queued) => queued.text === text);
    if (!parcel) return;
    parcel.stage = "writing";
    parcel.message = message;
    this.hops = parcel.hops ?? this.hops;
  }

  private tag(message: AgentMessage): void {
    const parcel = this.at("writing").at(-1);
    if (!parcel) return;
    Object.assign(message, { pix: { id: parcel.id } });
    // Pi writes the entry after its listeners have run.
    setImmediate(() => this.confirmWritten());
  }

  private confirmWritten(): void {
    for (const parcel of this.at("writing")) {
      const entries = this.transcript.getEntries();
      if (!entries.findLast((entry) => entry.type === "message" && entry.message === parcel.message))
        continue;
      parcel.stage = "delivered";
      this.send({ ids: [parcel.id], state: "delivered" });
    }
  }

  private settle(aborted: boolean): void {
    const reply = this.lastReply;
    const delivered = this.at("delivered");
    if (this.ending && (aborted || reply?.stopReason === "aborted")) {
      // The host ends the rest as it closes, and keeps what was not delivered for the next start.
      if (this.ending === "stop") this.finish(delivered, "aborted", "its session was stopped");
      return;
    }
    if (aborted || reply?.stopReason === "aborted") this.finish(delivered, "aborted", "its run was aborted");
    else if (!reply) this.finish(delivered, "failed", "its run ended without a reply");
    else if (reply.stopReason === "error")
      this.finish(delivered, "failed", reply.errorMessage ?? "its run failed");
    else this.finish(delivered, "answered", textOf(reply));

    this.finish(
      [...this.at("starting"), ...this.at("writing")],
      "failed",
      "Pi did not write it to the session",
    );
    this.settleUndelivered(aborted);
  }

  private settleUndelivered(aborted: boolean): void {
    // Pi's terminal empties its queue into the editor on an abort; its other modes keep the queue.
    const session = this.session;
    const waiting = [...(session?.getSteeringMessages() ?? []), ...(session?.getFollowUpMessages() ?? [])];
    const kept = this.at("queued").filter((parcel) => waiting.includes(parcel.text));
    const removed = this.at("queued").filter((parcel) => !kept.includes(parcel));
    this.finish(removed, "aborted", "it was moved to Pi's editor before it was delivered");
    // Pi can only clear its whole queue. If that holds someone else's messages too, ours stay for the next run.
    if (kept.length === 0 || kept.length !== waiting.length) return;
    session?.clearQueue();
    if (aborted) this.finish(kept, "aborted", "the run was aborted before it was delivered");
    else this.finish(kept, "returned");
  }

  private at(stage: Parcel["stage"]): Parcel[] {
    return this.parcels.filter((parcel) => parcel.stage === stage);
  }

  private finish(parcels: Parcel[], state: MailReport["state"], text?: string): void {
    if (parcels.length === 0) return;
    this.parcels = this.parcels.filter((parcel) => !parcels.includes(parcel));
    this.send({ ids: parcels.map((parcel) => parcel.id), state, text });
  }
}
