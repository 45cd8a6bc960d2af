// Holds a model call back when a handler that may hide text from it has failed. Pi itself would report the failure,
// and send the text.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AgentSession, ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./protocol.ts";

interface HidingSources {
  session: AgentSession | undefined;
  /** Whether pix has started the current run. Other runs stop only for pix's own plugins. */
  isOwnRun(): boolean;
  hasContextPlugin(): boolean;
  say(text: string): void;
}

/** Made anew at each `/reload`, which replaces Pi's runner of extensions. */
export class Hiding {
  private readonly sources: HidingSources;
  /** For each request that the handlers are working on, why it must not be sent. */
  private readonly underway = new Set<string[]>();
  private ownCalls = 0;

  constructor(pi: ExtensionAPI, sources: HidingSources) {
    this.sources = sources;
    const runner = sources.session?.extensionRunner;
    if (!runner) return;
    const [context, request] = [
      runner.emitContext.bind(runner),
      runner.emitBeforeProviderRequest.bind(runner),
    ];
    runner.emitContext = (messages) => this.checked(() => context(messages));
    runner.emitBeforeProviderRequest = (payload) => this.checked(() => request(payload));
    runner.onError(({ event, extensionPath }) => {
      // Without the error itself, which may quote the very text.
      if (/^(context|before_provider_request)/.test(event) && (this.ownCalls > 0 || sources.isOwnRun()))
        this.refuse(`Not sent to the model, because the ${event} handler of ${extensionPath} failed.`);
    });
    // Pi writes both kinds of summary from the transcript, without asking the handlers.
    pi.on("session_before_compact", ({ preparation: { messagesToSummarize, turnPrefixMessages } }) =>
      this.beforeSummary(async () => {
        for (const part of [messagesToSummarize, turnPrefixMessages]) refill(part, await this.messages(part));
      }),
    );
    pi.on("session_before_tree", ({ preparation: { entriesToSummarize: entries, userWantsSummary } }) =>
      userWantsSummary
        ? this.beforeSummary(async () => refill(entries, await this.entries(entries)))
        : undefined,
    );
  }

  refuse(reason: string): void {
    for (const reasons of this.underway) reasons.push(reason);
  }

  /** Runs something that calls the model for pix. */
  async ownCall<T>(work: () => T): Promise<Awaited<T>> {
    this.ownCalls++;
    try {
      return await work();
    } finally {
      this.ownCalls--;
    }
  }

  /** As the handlers want the model to see them. */
  async messages(messages: AgentMessage[]): Promise<AgentMessage[]> {
    const runner = this.sources.session?.extensionRunner;
    if (!runner && this.sources.hasContextPlugin())
      throw new Error("this version of Pi does not let pix ask the handlers that hide text");
    const hasHandlers = runner?.hasHandlers("context") || runner?.hasHandlers("context_with_system");
    return runner && hasHandlers && messages.length > 0 ? runner.emitContext(messages) : messages;
  }

  /** The same for the end of a conversation. A handler may need what came before to know what to hide. */
  async tail(earlier: AgentMessage[], tail: AgentMessage[]): Promise<AgentMessage[]> {
    const mark = ({ role, timestamp }: AgentMessage) => `${role} ${timestamp}`;
    const marks = new Set(tail.map(mark));
    const all = await this.messages([...earlier.filter((message) => !marks.has(mark(message))), ...tail]);
    const own = all.filter((message) => marks.has(mark(message)));
    // A handler that builds the messages anew may have left their times out.
    return own.length > 0 ? own : this.messages(tail);
  }

  async request(payload: unknown): Promise<unknown> {
    return (await this.sources.session?.extensionRunner.emitBeforeProviderRequest(payload)) ?? payload;
  }

  private async entries(entries: SessionEntry[]): Promise<SessionEntry[]> {
    const said = entries.flatMap((entry): AgentMessage[] => {
      if (entry.type === "message") return [entry.message];
      if (entry.type !== "custom_message") return [];
      return [{ ...entry, role: "custom", timestamp: Date.parse(entry.timestamp) }];
    });
    const summaries = entries.filter(({ type }) => type === "compaction" || type === "branch_summary");
    const place = { type: "message", id: "", parentId: null, timestamp: new Date().toISOString() } as const;
    return [...summaries, ...(await this.messages(said)).map((message) => ({ ...place, message }))];
  }

  private async beforeSummary(hide: () => Promise<void>): Promise<{ cancel: true } | undefined> {
    try {
      if (this.ownCalls > 0 || this.sources.hasContextPlugin()) await hide();
      return undefined;
    } catch (error) {
      this.sources.say(messageOf(error));
      return { cancel: true };
    }
  }

  private async checked<T>(ask: () => Promise<T>): Promise<T> {
    const reasons: string[] = [];
    this.underway.add(reasons);
    const answer = await ask().finally(() => this.underway.delete(reasons));
    if (reasons.length > 0) throw new Error(reasons[0]);
    return answer;
  }
}

/** Pi goes on with the list that it has shown to its extensions. */
function refill<T>(list: T[], items: T[]): void {
  const copy = [...items];
  list.length = 0;
  for (const item of copy) list.push(item);
}
