// Keeps a delegate's file tools and its shell where it belongs. The Rust half is ../../../base/confinement.

import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { findBinary } from "./installed.ts";
import type { HostLink } from "./link.ts";
import { messageOf } from "./protocol.ts";
import { textOf } from "./transcript.ts";

/** How programs report a write that the system has refused. */
const REFUSED_WRITE = /Permission denied|Operation not permitted|EACCES|EPERM|Read-only file system/i;

interface Confinement {
  worktree?: string;
  checkout: string;
  covers_shell: boolean;
}

/** Call it at each `/reload`, which replaces Pi's runner of extensions. It does nothing in an unconfined session. */
export function confineTools(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  session: AgentSession | undefined,
  link: HostLink,
): void {
  if (!process.env.PIX_CONFINEMENT) return;
  if (!session) {
    pi.on("tool_call", () => ({
      block: true,
      reason: "This version of Pi does not let pix confine its tools.",
    }));
    return;
  }
  const confinement: Confinement = JSON.parse(process.env.PIX_CONFINEMENT);
  const runner = session.extensionRunner;
  const [emitCall, emitResult] = [runner.emitToolCall.bind(runner), runner.emitToolResult.bind(runner)];
  const commands = new Map<string, string>();

  // After every guard, so that those see the model's own call and pix sees the one that will run.
  runner.emitToolCall = async (event) => {
    const verdict = await emitCall(event);
    const input = event.input as Record<string, unknown>;
    if (verdict?.block) return verdict;
    if ((event.toolName === "write" || event.toolName === "edit") && typeof input.path === "string") {
      const reason = await link
        .callWhileAlive<string | null>("may_write", placesOf(input.path, ctx.cwd))
        .catch((error) => `Blocked, because pix could not check the path. ${messageOf(error)}`);
      if (reason) return { block: true, reason };
    } else if (event.toolName === "bash" && confinement.covers_shell && typeof input.command === "string") {
      commands.set(event.toolCallId, input.command);
      // Pi puts the user's prefix first, and what that defines would not reach another shell.
      const line = [session.settingsManager.getShellCommandPrefix(), input.command]
        .filter(Boolean)
        .join("\n");
      input.command = `exec ${quoted(findBinary())} --confined "$0" ${quoted(line)}`;
    }
    return verdict;
  };

  runner.emitToolResult = async (event) => {
    const command = commands.get(event.toolCallId);
    if (command === undefined) return emitResult(event);
    commands.delete(event.toolCallId);
    event.input.command = command;
    const changed = await emitResult(event);
    if (!REFUSED_WRITE.test(textOf(event))) return changed;
    const content = [
      ...(changed?.content ?? event.content),
      { type: "text" as const, text: advice(confinement, command) },
    ];
    return { ...changed, content };
  };
  // Pi asks about results only if someone listens.
  pi.on("tool_result", () => undefined);
  pi.on("tool_call", () => undefined);
}

/** Some versions of Pi drop a leading @. */
function placesOf(typed: string, cwd: string): string[] {
  const place = (path: string) =>
    resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path.replace(/^~(?=$|\/)/, homedir()));
  return [...new Set([typed, typed.replace(/^@/, "")])].map(place);
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function advice({ worktree, checkout }: Confinement, command: string): string {
  if (!worktree) return `[pix] ${checkout} is read-only for you.`;
  const rest = command.split(`${checkout}/`)[1]?.match(/^[^\s'";&|)]*/)?.[0];
  return (
    `[pix] You work in ${worktree}. The user's checkout ${checkout} and other worktrees are read-only for you.` +
    (rest ? ` Use ${worktree}/${rest}` : "")
  );
}
