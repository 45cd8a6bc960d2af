// What the host asks Pi to do beyond taking messages.

import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { textOf } from "./transcript.ts";

export function compact(ctx: ExtensionContext, instructions: string | null): Promise<unknown> {
  return new Promise((onComplete, onError) =>
    ctx.compact({ customInstructions: instructions ?? undefined, onComplete, onError }),
  );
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
