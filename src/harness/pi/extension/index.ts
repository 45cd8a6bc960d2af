// pix's bridge. `pix install` writes this folder, and overwrites changes to it.

import { writeSync } from "node:fs";
import { type ExtensionAPI, type ExtensionContext, parseArgs } from "@earendil-works/pi-coding-agent";
import { Bridge } from "./bridge.ts";
import { guardTranscript } from "./display.ts";
import { isHeadless } from "./headless.ts";
import { isOrphaned, readManifest } from "./installed.ts";
import { lineage, ownerOf } from "./lineage.ts";
import { offerApi } from "./neighbours.ts";
import { type CommandResult, messageOf } from "./protocol.ts";
import { requireCarried } from "./refusal.ts";
import { followTitles } from "./terminal.ts";
import { noteDelegator } from "./transcript.ts";

/** How long mail gives way to a prompt from Pi's command line. */
const FIRST_PROMPT_WAIT_MS = 3_000;

type Transcript = ExtensionContext["sessionManager"];

interface Registered {
  bridge: Bridge;
  sessionId: string;
}

// One process can hold several sessions, and only globals survive a reload.
const REGISTRY = Symbol.for("pix.bridges");
const globals = globalThis as { [REGISTRY]?: Map<Transcript, Registered> };
globals[REGISTRY] ??= new Map();
const entries = globals[REGISTRY];

export default async function pix(pi: ExtensionAPI): Promise<void> {
  if (process.env.PIX_PROBE === "1") return (await import("./probe.ts")).probe(pi);
  if (process.env.PIX_DISABLE === "1" || isOrphaned()) return;
  offerApi();
  guardTranscript(pi);
  followTitles();
  const revision = readManifest()?.revision;
  const hasFlags = process.argv.some((arg) => /^--(session-control|control-session|send-session-)/.test(arg));
  const flags = hasFlags ? await import("./flags.ts") : undefined;
  const ourFlags = (await flags?.registerFlags(pi).catch(() => [])) ?? [];
  let transcript: Transcript | undefined;

  pi.on("session_start", async (start, ctx) => {
    if (transcript) return;
    const { reason } = start;
    transcript = ctx.sessionManager;
    const { carried } = lineage;
    lineage.carried = undefined;
    if (carried) requireCarried(carried, ctx);
    noteDelegator(pi, ctx);
    const bridge = await bridgeFor(ctx, revision);
    bridge.isMain ||= mainEntry() === undefined;
    bridge.owner = ownerOf(ctx, mainEntry()?.sessionId);
    exportSessionId();
    const previous = /^(new|resume|fork)$/.test(reason) ? { previous_session: lineage.left } : {};
    await bridge.attach(pi, ctx, { ...start, ...previous });
    // This event follows every extension's session_start.
    pi.on("resources_discover", async () => {
      exportSessionId();
      await bridge.takeOver(carried);
      let isOpen = false;
      const open = () => {
        if (!isOpen) bridge.status.setReady(true);
        isOpen = true;
      };
      if (reason === "startup" && hasFirstPrompt(ctx)) {
        setTimeout(open, FIRST_PROMPT_WAIT_MS).unref();
        pi.on("agent_start", open);
        if (isHeadless(ctx)) setImmediate(() => bridge.runFirstPrompts());
      } else if (ctx.hasUI) setImmediate(open);
      else open();
    });
    if (reason !== "startup" || !bridge.isMain || !flags) return;
    const sending = sendAtStart(bridge, ctx, () => flags.startupSend(pi, ourFlags));
    if (!ctx.hasUI) await sending;
  });

  pi.on("session_shutdown", async (event) => {
    if (!transcript) return;
    lineage.left = entries.get(transcript)?.sessionId;
    if (event.reason === "reload") entries.get(transcript)?.bridge.detach();
    else await close(transcript, event);
  });
}

async function bridgeFor(ctx: ExtensionContext, revision: string | undefined): Promise<Bridge> {
  const transcript = ctx.sessionManager;
  const kept = entries.get(transcript);
  if (kept && kept.bridge.revision === revision) return kept.bridge;
  // After an upgrade, a reload starts the new bridge and the new host.
  await close(transcript, { reason: "upgrade" });
  const bridge: Bridge = new Bridge(ctx, revision, () => {
    if (entries.get(transcript)?.bridge === bridge) void close(transcript, { reason: "quit" });
  });
  entries.set(transcript, { bridge, sessionId: transcript.getSessionId() });
  return bridge;
}

async function close(transcript: Transcript, why: { reason: string }): Promise<void> {
  const entry = entries.get(transcript);
  entries.delete(transcript);
  await entry?.bridge.close(why);
}

/** After `/new` it is no longer the oldest, if an extension runs a session of its own. */
function mainEntry(): Registered | undefined {
  return [...entries.values()].find(({ bridge }) => bridge.isMain);
}

/** Child processes belong to the process's own session, not to one that an extension runs inside it. */
function exportSessionId(): void {
  const main = mainEntry();
  if (!main) return;
  process.env.PI_SESSION_ID = main.sessionId;
  process.env.PIX_PI_PID = String(process.pid);
}

function hasFirstPrompt(ctx: ExtensionContext): boolean {
  if (ctx.mode !== "tui" && !isHeadless(ctx)) return false;
  const { messages, fileArgs } = parseArgs(process.argv.slice(2));
  return messages.length + fileArgs.length > 0;
}

async function sendAtStart(bridge: Bridge, ctx: ExtensionContext, readArgs: () => unknown): Promise<void> {
  const { mode, hasUI } = ctx;
  try {
    const args = readArgs();
    if (!args) return;
    const result = await bridge.link.callWhileAlive<CommandResult>("command", {
      name: "send",
      args,
      via: "cli",
    });
    if (result.failed) throw new Error(result.text);
    // In a print run this is the output that was asked for.
    if (mode === "print") writeAll(`${result.text}\n`);
    else bridge.say(result.text, "info");
  } catch (error) {
    bridge.say(messageOf(error), "error");
    if (!hasUI) process.exitCode = 1;
  }
}

/** Pi diverts `process.stdout` to stderr, and the descriptor itself may not block. */
function writeAll(text: string): void {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
    }
  }
}
