// Hands messages to Pi, tags them, and reports what became of each.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AgentSession, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Answer, AnswerFinder, type RunEvent } from "./answers.ts";
import { printable } from "./display.ts";
import type { Delivery, MailReport } from "./frames.ts";
import { messageOf } from "./protocol.ts";
import { textOf } from "./transcript.ts";

const NO_SESSION = "this version of Pi does not let pix deliver messages. Run `pix doctor`.";

interface TrackedMessage {
  id: string;
  /** Once it is in Pi's queue: as that shows it, after input hooks. */
  text: string;
  stage: "offered" | "starting" | "queued" | "writing" | "delivered";
  message?: AgentMessage;
  hops: Delivery["hops"];
  /** pix has taken it out of Pi's queue, to offer it again. */
  isRecalled?: boolean;
}

export class Deliveries {
  /** From a run's start until everyone has heard that it settled. */
  inRun = false;
  /** How many messages between sessions led to the present work. */
  hops = 0;
  /** Set once the session is on its way out, by pix's request or otherwise. */
  ending: "stop" | "leave" | undefined;
  private readonly session: AgentSession | undefined;
  private readonly transcript: ExtensionContext["sessionManager"];
  private readonly send: (report: MailReport) => void;
  private messages: TrackedMessage[] = [];
  private readonly answers = new AnswerFinder();

  constructor(session: AgentSession | undefined, ctx: ExtensionContext, send: (report: MailReport) => void) {
    this.session = session;
    this.transcript = ctx.sessionManager;
    this.send = send;
  }

  /** Where each unfinished message stands, for a host that has just started. */
  unfinished(): MailReport[] {
    return this.messages.map(({ id, stage }) => ({
      ids: [id],
      state: stage === "offered" || stage === "delivered" ? stage : "admitted",
    }));
  }

  async deliver({ id, text, when, hops }: Delivery): Promise<void> {
    const tracked: TrackedMessage = { id, text, hops, stage: "offered" };
    this.messages.push(tracked);
    const mayJoin = when.includes("running");
    try {
      if (!this.session) throw new Error(NO_SESSION);
      await this.prompt(this.session, tracked, mayJoin);
    } catch (error) {
      // Later failures belong to the run, and are reported when it settles.
      if (tracked.stage !== "offered") return;
      if (!mayJoin && this.session?.isStreaming) this.finish([tracked], "returned");
      else this.finish([tracked], "failed", messageOf(error));
    }
  }

  observe(event: RunEvent): void {
    this.confirmWritten();
    if (event.type === "agent_start" || event.type === "agent_settled")
      this.inRun = event.type === "agent_start";
    const answer = this.answers.observe(event);
    if (event.type === "agent_settled" && answer) this.settle(answer);
    else if (answer) this.giveAnswer(answer);
    if (event.type === "message_start" && event.message.role === "user") this.recognise(event.message);
    if (event.type === "message_end" && event.message.role === "user") this.tag(event.message);
  }

  /**
   * An extension asks the person while it prepares the run. Pi says only afterwards that it has taken the message,
   * and until then the host would not abort for one with the mode `now`.
   */
  dialogOpened(): void {
    const ids = this.at("offered").map(({ id }) => id);
    if (ids.length > 0 && this.session?.isStreaming && !this.inRun) this.send({ ids, state: "admitted" });
  }

  /** Whether the user message that Pi is writing is one of ours. */
  get isWritingMail(): boolean {
    return this.at("writing").length > 0;
  }

  /** Claims a text that is being cleared from Pi's queue, if it is one of ours. That message is returned to the host. */
  recall(text: string): boolean {
    const tracked = this.at("queued").find((queued) => !queued.isRecalled && queued.text === printable(text));
    if (tracked) tracked.isRecalled = true;
    return tracked !== undefined;
  }

  /**
   * Another prompt may start a run while Pi prepares this one. Pi then refuses a message that may not join, which is
   * better than its queue: from there Escape would move the message to the editor, or later mail could pass it.
   */
  private async prompt(session: AgentSession, tracked: TrackedMessage, mayJoin: boolean): Promise<void> {
    await session.prompt(tracked.text, {
      source: "extension",
      streamingBehavior: mayJoin ? "steer" : undefined,
      expandPromptTemplates: false,
      preflightResult: (disposition) => {
        if (disposition === "started") this.admit(tracked, "starting");
        else if (disposition === "queued") {
          tracked.text = printable(session.getSteeringMessages().at(-1) ?? tracked.text);
          this.admit(tracked, "queued");
        } else this.finish([tracked], "failed", "an extension's or a plugin's input hook swallowed it");
      },
    });
  }

  private admit(tracked: TrackedMessage, stage: "starting" | "queued"): void {
    tracked.stage = stage;
    this.send({ ids: [tracked.id], state: "admitted" });
  }

  private recognise(message: AgentMessage & { role: "user" }): void {
    const tracked =
      this.at("starting")[0] ?? this.at("queued").find(({ text }) => text === printable(textOf(message)));
    if (!tracked) return;
    tracked.stage = "writing";
    tracked.message = message;
    this.hops = tracked.hops ?? this.hops;
  }

  private tag(message: AgentMessage): void {
    const tracked = this.at("writing").at(-1);
    if (!tracked) return;
    Object.assign(message, { pix: { id: tracked.id } });
    // Pi writes the entry after its listeners have run.
    setImmediate(() => this.confirmWritten());
  }

  private confirmWritten(): void {
    for (const tracked of this.at("writing")) {
      const entries = this.transcript.getEntries();
      if (!entries.findLast((entry) => entry.type === "message" && entry.message === tracked.message))
        continue;
      tracked.stage = "delivered";
      this.send({ ids: [tracked.id], state: "delivered" });
    }
  }

  private giveAnswer({ state, reply }: Answer): void {
    const delivered = this.at("delivered");
    if (state === "aborted") this.finish(delivered, state, "its run was aborted");
    else if (!reply) this.finish(delivered, "failed", "its run ended without a reply");
    else if (state === "failed") this.finish(delivered, state, reply.errorMessage ?? "its run failed");
    else this.finish(delivered, state, textOf(reply), reply.stopReason);
  }

  private settle(answer: Answer): void {
    if (this.ending && answer.state === "aborted") {
      // The host ends the rest as it closes, and keeps what was not delivered for the next start.
      if (this.ending === "stop") this.finish(this.at("delivered"), "aborted", "its session was stopped");
      return;
    }
    // First, or the host would hand over later messages as soon as it hears that Pi is idle.
    if (!this.ending) this.settleUndelivered();
    this.giveAnswer(answer);
    const unwritten = [...this.at("starting"), ...this.at("writing")];
    this.finish(unwritten, "failed", "Pi did not write it to the session");
  }

  /** Also for a run that never started, and so does not settle. */
  settleUndelivered(): void {
    const { session } = this;
    const waiting = [...(session?.getSteeringMessages() ?? []), ...(session?.getFollowUpMessages() ?? [])];
    const isWaiting = ({ text, isRecalled }: TrackedMessage) =>
      !isRecalled && waiting.map(printable).includes(text);
    // Pi can only clear its whole queue. If that holds someone else's messages too, ours stay for the next run.
    const isAllOurs = waiting.length > 0 && this.at("queued").filter(isWaiting).length === waiting.length;
    const returned = this.at("queued").filter(
      (tracked) => tracked.isRecalled || (isAllOurs && isWaiting(tracked)),
    );
    this.finish(returned, "returned");
    // When a person presses Escape, Pi's terminal empties its queue into the editor.
    const moved = this.at("queued").filter((tracked) => !isWaiting(tracked));
    this.finish(moved, "aborted", "it was moved to Pi's editor before it was delivered");
    if (isAllOurs) session?.clearQueue();
  }

  private at(stage: TrackedMessage["stage"]): TrackedMessage[] {
    return this.messages.filter((tracked) => tracked.stage === stage);
  }

  private finish(
    messages: TrackedMessage[],
    state: MailReport["state"],
    text?: string,
    stopReason?: string,
  ): void {
    if (messages.length === 0) return;
    this.messages = this.messages.filter((tracked) => !messages.includes(tracked));
    this.send({ ids: messages.map((tracked) => tracked.id), state, text, stop_reason: stopReason });
  }
}
