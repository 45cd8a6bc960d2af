// Passes Pi's events to the plugins that listen to them, and their answers back.

import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import type { HostLink } from "./link.ts";
import { messageOf } from "./protocol.ts";

/** Pi does not wait for these. The Rust half is ../hooks/mod.rs. */
const NEWS = ["agent_start", "turn_end", "agent_settled"];

interface PiEvent {
  type: string;
  context?: unknown;
  input?: Record<string, unknown>;
  systemPromptOptions?: { appendSystemPrompt?: string; forceSystemPrompt?: string };
}

type Message = Parameters<ExtensionAPI["sendMessage"]>[0];

/** What the plugins add to a run, or why it must not start. */
interface RunAnswer {
  context?: string;
  system?: string;
  systemPrompt?: string;
  messages?: Message[];
  reason?: string;
}

type Handler = (event: PiEvent, ctx: ExtensionContext) => unknown;

/** Pi's API has no way to stop these, each of which takes the reason. */
interface Refusals {
  run(reason: string): void;
  request(reason: string): void;
  input(reason: string): void;
}

/** Made anew at each `/reload`, which replaces Pi's `pi` object. */
export class Events {
  private readonly pi: ExtensionAPI;
  private readonly link: HostLink;
  private readonly refuse: Refusals;
  private readonly listening = new Map<string, () => void>();
  private guarded: string[] = [];

  constructor(pi: ExtensionAPI, link: HostLink, refuse: Refusals) {
    this.pi = pi;
    this.link = link;
    this.refuse = refuse;
  }

  /** What was declared stays in force while the host is down, so that the `guarded` events fail closed. */
  declare(names: string[], guarded: string[]): void {
    this.guarded = guarded;
    for (const [name, stop] of this.listening) {
      if (names.includes(name)) continue;
      stop();
      this.listening.delete(name);
    }
    const on = this.pi.on as (name: string, handler: Handler) => () => void;
    for (const name of names.filter((name) => !this.listening.has(name))) {
      this.listening.set(name, on(name, this.pass));
    }
  }

  hears(name: string): boolean {
    return this.listening.has(name);
  }

  // A turn's `context` is the whole conversation.
  private readonly pass: Handler = async ({ context: _, ...event }, { signal }) => {
    if (NEWS.includes(event.type)) return this.link.notify("event", event);
    if (event.type === "session_before_compact") return this.summarize(event as SessionBeforeCompactEvent);
    // An aborted tool still has a result, which must be checked like any other.
    const options = event.type === "tool_result" ? {} : { signal };
    const answer = await this.link
      .callWhileAlive<Record<string, unknown> | null>("event", event, options)
      .catch((error) => (this.guarded.includes(event.type) ? unchecked(event.type, messageOf(error)) : null));
    if (!answer) return undefined;
    if (event.type === "before_agent_start") return this.prepareRun(event, answer);
    if (event.type === "context" && answer.block) {
      this.refuse.request(String(answer.reason));
      // For a Pi that sends the request all the same.
      return { messages: [{ role: "user", content: answer.reason, timestamp: Date.now() }] };
    }
    if (event.type === "input" && answer.block) {
      this.refuse.input(String(answer.reason));
      return { action: "handled" };
    }
    if (event.type !== "tool_call" || answer.block || !event.input) return answer;
    // Pi takes a change to a call only as an edit of this object.
    for (const key of Object.keys(event.input)) delete event.input[key];
    Object.assign(event.input, answer.input);
    return undefined;
  };

  private prepareRun({ systemPromptOptions: options = {} }: PiEvent, answer: RunAnswer): unknown {
    const { context, system, systemPrompt, messages = [], reason } = answer;
    if (reason !== undefined) return this.refuse.run(reason);
    if (systemPrompt !== undefined) options.forceSystemPrompt = systemPrompt;
    // A prompt that replaces Pi's has no part for additions.
    const end = options.forceSystemPrompt === undefined ? "appendSystemPrompt" : "forceSystemPrompt";
    if (system) options[end] = [options[end], system].filter(Boolean).join("\n\n");
    // A handler can return only one message. Pi adds these to the run that it is preparing.
    for (const message of messages) this.pi.sendMessage(message, { deliverAs: "nextTurn" });
    return context ? { message: { customType: "pix", content: context, display: false } } : undefined;
  }

  /** Plugins get the facts, and not the messages. Without a summary from them, Pi writes it. */
  private async summarize({
    preparation,
    branchEntries: _,
    signal,
    ...event
  }: SessionBeforeCompactEvent): Promise<unknown> {
    const { firstKeptEntryId, tokensBefore, fileOps, settings } = preparation;
    const modifiedFiles = [...new Set([...fileOps.written, ...fileOps.edited])].sort();
    const details = {
      readFiles: [...fileOps.read].filter((file) => !modifiedFiles.includes(file)).sort(),
      modifiedFiles,
    };
    const through = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages].at(-1)?.timestamp;
    const facts = { ...event, ...details, tokensBefore, through, reserveTokens: settings.reserveTokens };
    const answer = await this.link
      .callWhileAlive<{ summary: string } | null>("event", facts, { signal })
      .catch(() => null);
    return answer
      ? { compaction: { summary: answer.summary, firstKeptEntryId, tokensBefore, details } }
      : undefined;
  }
}

function unchecked(type: string, why: string): Record<string, unknown> {
  const because = (subject: string) =>
    `because the pix plugin that guards ${subject} could not be asked. ${why}`;
  if (type === "tool_call") return { block: true, reason: `Blocked, ${because("tool calls")}` };
  if (type === "context" || type === "input")
    return { block: true, reason: `Not sent to the model, ${because("its text")}` };
  if (type === "user_bash") {
    const output = `Blocked, ${because("shell commands")}`;
    return { result: { output, exitCode: 1, cancelled: false, truncated: false } };
  }
  const text = `The tool ran, and its output is withheld, ${because("it")}`;
  return { content: [{ type: "text", text }], details: {}, isError: true };
}
