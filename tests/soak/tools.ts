// Seeded chance, and running pix.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";

/** Far longer than anything takes, so that reaching it means a hang. */
export const PATIENCE_MS = 180_000;

export const problems: string[] = [];
export const counts: Record<string, number> = {};

export function count(what: string) {
  counts[what] = (counts[what] ?? 0) + 1;
}

/** Each actor has a sequence of its own, so that its choices do not depend on the others' timing. */
export function chance(seed: string) {
  let drawn = 0;
  const next = () => createHash("sha256").update(`${seed}/${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  return { next, pick: <T>(items: T[]) => items[Math.floor(next() * items.length)] };
}

export function pix(args: string[], { killAfter = 0, env = {} } = {}) {
  return new Promise<{ code; value; stderr: string; wasKilled: boolean }>((resolve) => {
    const options = {
      env: { ...process.env, ...env },
      timeout: killAfter || PATIENCE_MS,
      killSignal: "SIGKILL" as const,
      maxBuffer: 2 ** 28,
    };
    const child = execFile("pix", ["--json", ...args], options, (error, stdout, stderr) => {
      const wasKilled = error?.signal === "SIGKILL";
      if (wasKilled && !killAfter) problems.push(`it hung: pix ${args.join(" ")}`);
      if (stderr.includes("panicked")) problems.push(stderr);
      const value = stdout.endsWith("\n") ? JSON.parse(stdout) : undefined;
      resolve({ code: error ? error.code : 0, value, stderr, wasKilled });
    });
    child.stdin.end();
  });
}
