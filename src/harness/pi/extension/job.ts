// One client's prompts, run back to back as Pi's print mode runs them.

import { setTimeout } from "node:timers/promises";
import type { ImageContent } from "@earendil-works/pi-ai";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { wasAborted } from "./transcript.ts";

/** For a command that sends its prompt only after it has returned. */
const LATE_PROMPT_WAIT_MS = 20;

export interface JobOrder {
  prompts: { message: string; images?: ImageContent[] }[];
  events: boolean;
  hops: number;
}

export interface JobOutcome {
  /** The text blocks of the last message, if that is a reply. */
  texts: string[];
  stop_reason?: string;
  error_message?: string;
  /** What extensions threw meanwhile. */
  errors: string[];
}

export class Job {
  readonly order: JobOrder;
  readonly ended = Promise.withResolvers<void>();
  readonly errors: string[] = [];
  private readonly session: AgentSession;
  private skipsTheRest = false;
  private last: AgentSession["messages"][number] | undefined;
  private followUps = 0;
  private joinsRun = false;
  private isOvertaken = false;
  private abortRun: (() => void) | undefined;

  constructor(session: AgentSession, order: JobOrder) {
    this.session = session;
    this.order = order;
  }

  async run(): Promise<JobOutcome> {
    const { session } = this;
    for (const { message, images } of this.order.prompts) {
      if (this.skipsTheRest) return { texts: [], stop_reason: "aborted", errors: this.errors };
      [this.last, this.isOvertaken] = [undefined, false];
      // If a person's prompt gets in first, this one joins that run.
      this.joinsRun = !session.isIdle;
      await withPromptsItCauses(session, async () => {
        await session.prompt(message, { images, source: "rpc", streamingBehavior: "followUp" });
        if (!this.last && message.startsWith("/")) await setTimeout(LATE_PROMPT_WAIT_MS);
      });
      while (!session.isIdle) await session.waitForIdle();
    }
    const { errors } = this;
    // Pi may have taken a reply back, so its own list has the last word.
    const last = this.last && !this.isOvertaken ? session.messages.at(-1) : this.last;
    if (last?.role !== "assistant")
      return { texts: [], stop_reason: this.skipsTheRest ? "aborted" : undefined, errors };
    const texts = last.content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    return { texts, stop_reason: last.stopReason, error_message: last.errorMessage, errors };
  }

  observe(event: AgentSessionEvent): void {
    if (event.type === "agent_settled" && wasAborted(event, this.last)) this.skipsTheRest = true;
    // It was stopped while Pi was still preparing the run.
    if (event.type === "agent_start") this.abortRun?.();
    if (event.type === "queue_update") {
      // Once the prompt is answered, someone else's follow-up runs on.
      const isAnswered = this.last?.role === "assistant" && this.last.stopReason !== "toolUse";
      this.isOvertaken ||= isAnswered && !this.joinsRun && event.followUp.length < this.followUps;
      this.followUps = event.followUp.length;
    }
    if (event.type === "message_end" && !this.isOvertaken) this.last = event.message;
  }

  end(abortRun: (() => void) | undefined): void {
    this.skipsTheRest = true;
    this.abortRun ??= abortRun;
    if (!this.session.isIdle) abortRun?.();
  }
}

/** An extension's command does not wait for the prompt that it sends, and Pi is idle while it prepares that. */
async function withPromptsItCauses(session: AgentSession, work: () => Promise<void>): Promise<void> {
  const { sendUserMessage } = session;
  const caused: Promise<unknown>[] = [];
  session.sendUserMessage = (...args) => {
    const sending = sendUserMessage.apply(session, args);
    caused.push(sending.catch(() => {}));
    return sending;
  };
  try {
    await work();
  } finally {
    session.sendUserMessage = sendUserMessage;
  }
  await Promise.all(caused);
}
