// The static Linux binary, which scripts/test_release.sh builds, beside the ordinary one.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RARE_WORD, writeHistory } from "./corpus.ts";
import { alternate, figure, hyperfine } from "./measure.ts";

export const STATIC = join(
  import.meta.dirname,
  "../target/release-test/target/x86_64-unknown-linux-musl/dist/pix",
);
const SESSIONS = ".pi/agent/sessions";
const FORGET = 'sh -c "rm -f .cache/pix/*.db .local/state/pix/costs.db"';

export function isBuilt(): boolean {
  if (!existsSync(STATIC))
    console.log("  The static binary is not measured: run scripts/test_release.sh first.");
  return existsSync(STATIC);
}

export async function musl(): Promise<void> {
  if (!isBuilt()) return;
  writeHistory(SESSIONS, 1000);
  const work: [words: string, runs: number, prepare?: string][] = [
    ["--version", 50],
    ["eval 1", 50],
    ["index", 1, FORGET],
    ["sessions", 20],
    ["stats", 10],
    [`search --tools ${RARE_WORD}`, 3],
  ];
  for (const [words, runs, prepare] of work) {
    const timer = (pix: string) => () => hyperfine(`${pix} ${words}`, runs, prepare, prepare ? 0 : 2);
    const { first, second, ratio } = await alternate(3, timer("pix"), timer(STATIC));
    figure(`pix ${words}: ${first.toFixed(1)} ms, static ${second.toFixed(1)} ms`, ratio, "×");
  }
  rmSync(SESSIONS, { recursive: true });
}
