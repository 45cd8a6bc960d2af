// What the host asks Pi to do beyond taking messages.

import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { textOf } from "./transcript.ts";

export interface Completion {
  /** `provider/id` */
  model: string;
  system: string;
  prompt: string;
}

/** Those of `names` that Pi knows and has credentials for. */
export function usableModels(ctx: ExtensionContext, names: string[]): string[] {
  return names.filter((name) => {
    const model = findModel(ctx, name);
    return model !== undefined && ctx.modelRegistry.hasConfiguredAuth(model);
  });
}

function findModel(ctx: ExtensionContext, name: string): ExtensionContext["model"] {
  const slash = name.indexOf("/");
  return ctx.modelRegistry.find(name.slice(0, slash), name.slice(slash + 1));
}

/** One model call outside the conversation. Its cost is added to the session's. */
export async function complete(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  request: Completion,
  signal: AbortSignal,
): Promise<string> {
  const model = findModel(ctx, request.model);
  if (!model) throw new Error(`Pi has no model ${request.model}`);
  const messages = [{ role: "user" as const, content: request.prompt, timestamp: Date.now() }];
  const stream = ctx.modelRegistry.streamSimple(
    model,
    { systemPrompt: request.system, messages },
    { signal },
  );
  const reply = await stream.result();
  if (reply.stopReason === "error" || reply.stopReason === "aborted") {
    throw new Error(reply.errorMessage ?? reply.stopReason);
  }
  pi.appendUsage?.({ kind: "pix", provider: model.provider, model: model.id, usage: reply.usage });
  return textOf(reply);
}

function isConversation(entry: SessionEntry): boolean {
  if (entry.type === "message") return entry.message.role !== "system";
  return entry.type === "custom_message" || entry.type === "branch_summary" || entry.type === "compaction";
}

/** Moves the session back to before its first prompt. The old branch stays in the file. */
export async function rewind(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  summarize: boolean,
): Promise<Record<string, unknown>> {
  const manager = ctx.sessionManager as SessionManager;
  const entries = manager.getEntries();
  if (!entries[0]) throw new Error("No entries in session");
  if (!manager.getBranch().some(isConversation)) return { cleared: true, alreadyAtRoot: true };
  // A resume restores the model only if the branch has a message, so the opening system message stays.
  const opening = entries.find((entry) => isConversation(entry) || entry.type === "message");
  const root = opening && !isConversation(opening) ? opening : entries[0];
  const { model } = ctx;
  const level = pi.getThinkingLevel();
  const { cancelled } = await ctx.navigateTree(root.id, { summarize });
  if (cancelled) throw new Error("Clear was cancelled");
  // When the first entry is a prompt, Pi offers it for editing.
  const offered = root.type === "message" && root.message.role === "user" && textOf(root.message);
  if (ctx.mode === "tui" && ctx.ui.getEditorText() === offered) ctx.ui.setEditorText("");
  // A resume goes to the file's last entry and takes the model from that branch.
  pi.appendEntry("pix.clear");
  if (model) manager.appendModelChange(model.provider, model.id);
  manager.appendThinkingLevelChange(level);
  return { cleared: true, targetId: root.id };
}
