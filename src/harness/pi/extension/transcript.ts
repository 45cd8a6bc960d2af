// Reads a session's entries into the shapes that the host asks for.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { ContextUse, SessionFacts, Tokens } from "./frames.ts";

interface TextMessage {
  role: "user" | "assistant";
  content: string;
  timestamp: number;
}

export function textOf({
  content,
}: {
  content: string | readonly { type: string; text?: string }[];
}): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

function asText(entry: SessionEntry): TextMessage | undefined {
  if (entry.type !== "message") return undefined;
  const { message } = entry;
  if (message.role !== "user" && message.role !== "assistant") return undefined;
  const content = textOf(message);
  return content ? { role: message.role, content, timestamp: message.timestamp } : undefined;
}

function isPrompt(entry: SessionEntry): boolean {
  return entry.type === "message" && entry.message.role === "user";
}

export function lastAnswer(ctx: ExtensionContext): TextMessage | undefined {
  const entry = ctx.sessionManager.getBranch().findLast((entry) => asText(entry)?.role === "assistant");
  return entry && asText(entry);
}

export function sinceLastPrompt(ctx: ExtensionContext): AgentMessage[] {
  const branch = ctx.sessionManager.getBranch();
  const start = branch.findLastIndex(isPrompt);
  return start < 0
    ? []
    : branch.slice(start).flatMap((entry) => (entry.type === "message" ? entry.message : []));
}

export function tokensOf(usage: Partial<Usage> | undefined): Tokens {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = usage ?? {};
  return { input, output, cache_read: cacheRead, cache_write: cacheWrite };
}

const DELEGATE_ENTRY = "pix.delegate";

/** A fork copies the entry, so it names both sessions. */
function delegatorIn(entry: SessionEntry, ownId: string): string | undefined {
  if (entry.type !== "custom" || entry.customType !== DELEGATE_ENTRY) return undefined;
  const note = entry.data as { session?: string; parent?: string } | undefined;
  return note?.session === ownId ? note.parent : undefined;
}

/** Writes down whose delegate a session is that pix has just started. */
export function noteDelegator(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const parent = process.env.PIX_PARENT;
  delete process.env.PIX_PARENT;
  if (parent) pi.appendEntry(DELEGATE_ENTRY, { session: ctx.sessionManager.getSessionId(), parent });
}

function contextUse(ctx: ExtensionContext): ContextUse | undefined {
  const { tokens, contextWindow, percent } = ctx.getContextUsage() ?? {};
  if (!contextWindow) return undefined;
  return {
    tokens: tokens && Math.round(tokens),
    window: contextWindow,
    percent: percent && Math.round(percent * 10) / 10,
  };
}

/** The fields of a pix session that come from Pi. */
export function describeSession(ctx: ExtensionContext): SessionFacts {
  const manager = ctx.sessionManager;
  const entries = manager.getEntries();
  const tokens = tokensOf(undefined);
  let cost = 0;
  let messages = 0;
  let title: string | undefined;
  let delegator: string | undefined;
  for (const entry of entries) {
    if (entry.type === "message") messages++;
    delegator ??= delegatorIn(entry, manager.getSessionId());
    if (title === undefined && isPrompt(entry)) title = startOfRequest(asText(entry)?.content);
    const { usage } = (entry.type === "message" ? entry.message : entry) as { usage?: Partial<Usage> };
    if (!usage) continue;
    for (const [kind, count] of Object.entries(tokensOf(usage)))
      tokens[kind as keyof typeof tokens] += count ?? 0;
    cost += usage.cost?.total ?? 0;
  }
  const started = manager.getHeader()?.timestamp;
  return {
    id: manager.getSessionId(),
    name: manager.getSessionName(),
    cwd: ctx.cwd,
    model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
    thinking: ctx.thinkingLevel,
    context: contextUse(ctx),
    file: manager.getSessionFile(),
    delegator,
    parent: manager.getHeader()?.parentSession,
    title,
    last_answer: lastAnswer(ctx)?.content.trimStart().slice(0, 1_000),
    messages,
    cost,
    tokens,
    started_at: Date.parse(started ?? ""),
    updated_at: Date.parse(entries.findLast((entry) => entry.type === "message")?.timestamp ?? started ?? ""),
  };
}

/** Pi puts a skill's text and attached files before the request, and they may be longer than all that is sent of it. */
function startOfRequest(prompt: string | undefined): string | undefined {
  const request = prompt?.replace(/^(\s*<(skill|file) name=.*?<\/\2>\r?\n)+/s, "").trimStart();
  return (request || prompt?.trimStart())?.slice(0, 1_000);
}
