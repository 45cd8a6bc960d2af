// How the sessions of this process relate to each other, and to the Pi that started the process.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Carried } from "./frames.ts";
import { piCommand } from "./installed.ts";

interface Lineage {
  /** The session whose tool or extension started this process, or that it is a short-lived copy of. */
  starter: string | undefined;
  /** The session that Pi has just left by `/new`, `/resume`, `/fork` or `/clone`. */
  left?: string;
  /** The budget that pix started this Pi with. The Rust half is `Terms` in ../../../state/ledger.rs. */
  terms?: string | undefined;
  /** What the process's first session takes over from its parent, or from its earlier start. */
  carried?: Carried | undefined;
}

// Read once, because pix then sets these variables for this process's own children.
const LINEAGE = Symbol.for("pix.lineage");
const acrossReloads = globalThis as { [LINEAGE]?: Lineage };
acrossReloads[LINEAGE] ??= {
  starter: process.env.PIX_COPY_OF ?? inheritedSession(),
  terms: process.env.PIX_TERMS,
  carried: JSON.parse(process.env.PIX_CARRIED ?? "null") ?? undefined,
};
delete process.env.PIX_COPY_OF;
delete process.env.PIX_TERMS;
delete process.env.PIX_CARRIED;
export const lineage: Lineage = acrossReloads[LINEAGE];

function inheritedSession(): string | undefined {
  const pid = Number(process.env.PIX_PI_PID);
  try {
    // Signal 0 only asks whether that Pi still runs.
    return pid > 0 && pid !== process.pid && process.kill(pid, 0) ? process.env.PI_SESSION_ID : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The session that runs this one as a subagent: inside its own Pi, or as a child process without a terminal.
 * A program that embeds Pi may hold many sessions that have nothing to do with each other.
 */
export function ownerOf(ctx: ExtensionContext, mainSession: string | undefined): string | undefined {
  const id = ctx.sessionManager.getSessionId();
  const isNested = id !== mainSession && piCommand().length > 0;
  const owner = isNested ? mainSession : ctx.mode === "tui" ? undefined : lineage.starter;
  return owner === id ? undefined : owner;
}
