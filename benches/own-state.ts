// For the benchmarks that leave delegations behind.

import { readFileSync } from "node:fs";
import { run } from "./measure.ts";

/** Runs `work` with a home of its own for pix, which the other benchmarks do not see. */
export async function withOwnState(name: string, work: () => Promise<void>): Promise<void> {
  process.env.PIX_HOME = `${process.cwd()}/${name}`;
  try {
    await work();
  } finally {
    delete process.env.PIX_HOME;
  }
}

export function runnerPid(): number {
  const isOwn = (pid: string) =>
    readFileSync(`/proc/${pid}/environ`, "utf8").includes(`${process.env.PIX_HOME}`);
  return Number(
    run("pgrep", "-u", `${process.getuid?.()}`, "-f", "pix host --runner$").split("\n").find(isOwn),
  );
}
