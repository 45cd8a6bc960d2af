// Real Pi sessions for the benchmarks.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { run } from "./measure.ts";

export async function until(check: () => unknown): Promise<void> {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      if (await check()) return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${check}`);
    await setTimeout(20);
  }
}

function hosts(): number[] {
  const records = readdirSync(".local/state/pix/live").filter((name) => /^\d+\.json$/.test(name));
  return records.map((name) => Number.parseInt(name, 10));
}

/** Runs `work` beside an idle Pi called `bench` on a terminal, and gives it the host's pid. */
export async function withSession(work: (host: number) => unknown): Promise<void> {
  run("tmux", "new-session", "-d", "-s", "bench", "-x", "100", "-y", "30", "pi", "--name", "bench");
  try {
    await until(() => run("pix", "wait", "bench"));
    await work(hosts()[0] ?? 0);
  } finally {
    run("tmux", "kill-session", "-t", "bench");
    await until(() => hosts().length === 0);
  }
}

/** Milliseconds until Pi, with only this extension, answers its first RPC command. */
export async function startUp(extension: string): Promise<number> {
  const start = performance.now();
  const pi = spawn("pi", ["--mode", "rpc", "--no-extensions", "-e", extension], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  pi.stdin.write('{"type":"get_state"}\n');
  await once(pi.stdout, "data");
  const elapsed = performance.now() - start;
  pi.stdin.end();
  await once(pi, "close");
  return elapsed;
}
