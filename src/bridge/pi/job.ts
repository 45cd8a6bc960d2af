// One client's prompts, run back to back as Pi's print mode runs them.

import type { ImageContent } from "@earendil-works/pi-ai";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";

export interface JobOrder {
  prompts: { message: string; images?: ImageContent[] }[];
  events: boolean;
  hops: number;
}

export interface JobOutcome {
  /** The text blocks of the last message, if that is a reply. */
  texts: string[];
  stopReason?: string;
  errorMessage?: string;
}

export class Job {
  readonly order: JobOrder;
  readonly ended = Promise.withResolvers<void>();
  private readonly session: AgentSession;
  private skipsTheRest = false;
  private abortRun: (() => void) | undefined;

  constructor(session: AgentSession, order: JobOrder) {
    this.session = session;
    this.order = order;
  }

  async run(): Promise<JobOutcome> {
    const { session } = this;
    for (const { message, images } of this.order.prompts) {
      if (this.skipsTheRest) return { texts: [], stopReason: "aborted" };
      // If a person's prompt gets in first, this one joins that run.
      await session.prompt(message, { images, source: "rpc", streamingBehavior: "followUp" });
      while (!session.isIdle) await session.waitForIdle();
    }
    const last = session.messages.at(-1);
    if (last?.role !== "assistant")
      return { texts: [], stopReason: this.skipsTheRest ? "aborted" : undefined };
    const texts = last.content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    return { texts, stopReason: last.stopReason, errorMessage: last.errorMessage };
  }

  observe(event: AgentSessionEvent): void {
    if (event.type === "agent_settled" && event.aborted) this.skipsTheRest = true;
    // It was stopped while Pi was still preparing the run.
    if (event.type === "agent_start") this.abortRun?.();
  }

  end(abortRun: (() => void) | undefined): void {
    this.skipsTheRest = true;
    this.abortRun ??= abortRun;
    if (!this.session.isIdle) abortRun?.();
  }
}
