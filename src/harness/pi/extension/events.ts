// Passes Pi's events to the plugins that listen to them, and their answers back.

import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import type { HostLink } from "./link.ts";
import { describe } from "./protocol.ts";

interface PiEvent {
  type: string;
  context?: unknown;
  systemPromptOptions?: { appendSystemPrompt?: string };
}

type Handler = (event: PiEvent, ctx: ExtensionContext) => unknown;

/** Made anew at each `/reload`, which replaces Pi's `pi` object. */
export class Events {
  private readonly pi: ExtensionAPI;
  private readonly link: HostLink;
  private readonly listening = new Map<string, () => void>();

  constructor(pi: ExtensionAPI, link: HostLink) {
    this.pi = pi;
    this.link = link;
  }

  /** What was declared stays in force while the host is down, so that a guard fails closed. */
  declare(names: string[]): void {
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

  // A turn's `context` is the whole conversation.
  private readonly pass: Handler = async ({ context: _, ...event }, { signal }) => {
    if (event.type === "tool_call") {
      const verdict = this.link.callWhileAlive("event", event, { signal });
      return (await verdict.catch((error) => unchecked(describe(error)))) ?? undefined;
    }
    if (event.type === "session_before_compact") return this.summarize(event as SessionBeforeCompactEvent);
    if (event.type !== "before_agent_start") return this.link.notify("event", event);
    const answer = await this.link
      .callWhileAlive<{ context: string; system?: string }>("event", event)
      .catch(() => undefined);
    const options = event.systemPromptOptions;
    if (answer?.system && options) {
      options.appendSystemPrompt = [options.appendSystemPrompt, answer.system].filter(Boolean).join("\n\n");
    }
    return answer?.context
      ? { message: { customType: "pix", content: answer.context, display: false } }
      : undefined;
  };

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

function unchecked(why: string): { block: true; reason: string } {
  return {
    block: true,
    reason: `Blocked, because the pix plugin that guards tool calls could not be asked. ${why}`,
  };
}
