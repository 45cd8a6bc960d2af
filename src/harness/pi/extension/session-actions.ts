// What a plugin asks of its own session. The Rust half is ../../../lua/api/session.rs.

import { existsSync } from "node:fs";
import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "./protocol.ts";
import { sendAlert } from "./terminal.ts";

/** The type of the entries that hold a plugin's state. They are stored in users' session files. */
const STATE_ENTRY = "pix.state";

interface StateKey {
  plugin: string;
  key: string;
}

interface SessionMove {
  kind: "new" | "fork";
  entry: string | null;
  options: { name: string | null; prompt: string | null; editor_text: string | null };
}

export type SessionAction =
  | { action: "tools" | "editor_text" }
  | { action: "set_tools"; names: string[] }
  | { action: "set_name"; name: string }
  | { action: "set_model"; model: string }
  | { action: "set_thinking"; level: Parameters<ExtensionAPI["setThinkingLevel"]>[0] }
  | { action: "set_editor_text"; text: string }
  | { action: "alert"; sequence: string }
  | ({ action: "get_state"; at: string | null } & StateKey)
  | ({ action: "set_state"; value: unknown } & StateKey)
  | ({ action: "check_move" | "move" } & SessionMove);

interface SessionActionPlace {
  pi: ExtensionAPI;
  ctx: ExtensionContext;
  inCommandContext(work: (ctx: ExtensionCommandContext) => Promise<void>): Promise<void>;
}

export function runSessionAction(
  request: SessionAction,
  { pi, ctx, inCommandContext }: SessionActionPlace,
): unknown {
  switch (request.action) {
    case "tools":
      return [pi.getActiveTools(), usableTools(pi)];
    case "set_tools":
      return chooseTools(pi, request.names);
    case "set_name":
      return pi.setSessionName(request.name);
    case "set_model":
      return chooseModel(pi, ctx, request.model);
    case "set_thinking":
      pi.setThinkingLevel(request.level);
      return pi.getThinkingLevel();
    case "editor_text":
      return ctx.ui.getEditorText();
    case "set_editor_text":
      return ctx.ui.setEditorText(request.text);
    case "alert":
      return ctx.mode === "tui" && sendAlert(request.sequence);
    case "get_state":
      return stateOnBranch(ctx, request, request.at ?? undefined);
    case "set_state":
      return pi.appendEntry(STATE_ENTRY, { plugin: request.plugin, key: request.key, value: request.value });
    case "check_move":
      return void forkPoint(ctx, request);
    case "move":
      return inCommandContext((inCommand) => leaveFor(inCommand, request));
  }
}

function usableTools(pi: ExtensionAPI): string[] {
  return pi.getAllTools().flatMap(({ name, exposure }) => (exposure === "hidden" ? [] : name));
}

/** Pi would skip a name that it does not know without a word. */
function chooseTools(pi: ExtensionAPI, names: string[]): void {
  const known = usableTools(pi);
  const unknown = names.filter((name) => !known.includes(name));
  // The others are set anyway, so that a session that lacks one tool of a short list does not keep all of its own.
  pi.setActiveTools(names.filter((name) => known.includes(name)));
  if (unknown.length > 0)
    throw new Error(`this session has no tool ${unknown.join(", ")}; it has ${known.join(", ")}`);
}

async function chooseModel(pi: ExtensionAPI, ctx: ExtensionContext, name: string): Promise<void> {
  const [provider = "", ...id] = name.split("/");
  const model = ctx.modelRegistry.find(provider, id.join("/"));
  if (!model) throw new Error(`Pi has no model ${name}; pix.models.list() has the names`);
  if (!(await pi.setModel(model))) throw new Error(`Pi has no credentials for ${name}`);
}

function stateOnBranch(
  { sessionManager }: ExtensionContext,
  { plugin, key }: StateKey,
  at?: string,
): unknown {
  if (at !== undefined && !sessionManager.getEntry(at)) throw new Error(`this session has no entry ${at}`);
  for (const entry of sessionManager.getBranch(at).toReversed()) {
    if (entry.type !== "custom" || entry.customType !== STATE_ENTRY) continue;
    const stored = entry.data as (StateKey & { value: unknown }) | undefined;
    if (stored?.plugin === plugin && stored.key === key) return stored.value;
  }
  return null;
}

/** Pi's terminal exits when a fork fails, so whatever could fail it is checked here. */
function forkPoint(
  ctx: ExtensionContext,
  { kind, entry }: SessionMove,
): { id: string; position: "before" | "at" } | undefined {
  if (!ctx.hasUI) throw new Error("a Pi in print or JSON mode cannot move to another session");
  if (kind === "new") return undefined;
  const file = ctx.sessionManager.getSessionFile();
  if (file && !existsSync(file)) throw new Error("a session cannot be forked before its first message");
  const found = entry === null ? ctx.sessionManager.getLeafEntry() : ctx.sessionManager.getEntry(entry);
  if (!found) throw new Error(`this session has no entry ${entry ?? "yet"}`);
  const isPrompt = entry !== null && found.type === "message" && found.message.role === "user";
  return { id: found.id, position: isPrompt ? "before" : "at" };
}

async function leaveFor(ctx: ExtensionCommandContext, move: SessionMove): Promise<void> {
  do {
    await ctx.waitForIdle();
    // Those who wait for the run's answer hear of it first.
    await new Promise((resolve) => setImmediate(resolve));
  } while (!ctx.isIdle());
  const { name, prompt, editor_text: text } = move.options;
  const draft = ctx.mode === "tui" ? ctx.ui.getEditorText() : "";
  const withSession: NonNullable<Parameters<typeof ctx.fork>[1]>["withSession"] = async (next) => {
    if (name) (next.sessionManager as SessionManager).appendSessionInfo(name);
    // Later, because after a fork Pi overwrites the editor, and with it what the person has typed.
    setImmediate(() => {
      const now = next.mode === "tui" ? next.ui.getEditorText() : "";
      const texts = new Set([text ?? now, draft].filter(Boolean));
      if (texts.size > 0) next.ui.setEditorText([...texts].join("\n\n"));
      if (!prompt) return;
      next
        .sendUserMessage(prompt, { deliverAs: "followUp" })
        .catch((error) => next.ui.notify(messageOf(error), "error"));
    });
  };
  const point = forkPoint(ctx, move);
  const { cancelled } = await (point
    ? ctx.fork(point.id, { position: point.position, withSession })
    : ctx.newSession({ parentSession: ctx.sessionManager.getSessionFile(), withSession }));
  if (cancelled) throw new Error("an extension cancelled it");
}
