// Timing and reporting.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export const missed: string[] = [];

export function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    maxBuffer: 2 ** 30,
  }).trim();
}

export function median(samples: number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)] ?? Number.NaN;
}

export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median milliseconds of a whole command. Node's own spawning is too slow to time a quick one. */
export function hyperfine(command: string, runs: number, prepare?: string, warmups = 2): number {
  const options = [
    "--shell=none",
    `--warmup=${warmups}`,
    `--runs=${runs}`,
    "--style=none",
    "--export-json=times.json",
  ];
  run("hyperfine", ...options, ...(prepare ? ["--prepare", prepare] : []), command);
  return (
    (JSON.parse(readFileSync("times.json", "utf8")) as { results: [{ median: number }] }).results[0].median *
    1000
  );
}

/** Takes turns between two measurements, and compares each pair, so that a drifting machine cancels out. */
export async function alternate(
  rounds: number,
  first: () => number | Promise<number>,
  second: () => number | Promise<number>,
): Promise<{ first: number; second: number; ratio: number }> {
  const pairs: [number, number][] = [];
  for (let round = 0; round < rounds; round++) pairs.push([await first(), await second()]);
  const of = (pick: (pair: [number, number]) => number) => median(pairs.map(pick));
  return { first: of(([a]) => a), second: of(([, b]) => b), ratio: of(([a, b]) => b / a) };
}

export function figure(label: string, value: number, unit: string, verdict = ""): void {
  const digits = Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0;
  console.log(
    `  ${label.padEnd(52)}${value.toFixed(digits).padStart(9)} ${unit.padEnd(4)}${verdict}`.trimEnd(),
  );
}

export function target(
  label: string,
  value: number,
  unit: string,
  bound: "at least" | "at most",
  limit: number,
): void {
  const met = bound === "at least" ? value >= limit : value <= limit;
  if (!met) missed.push(label);
  figure(label, value, unit, `${met ? "meets" : "MISSES"} ${bound} ${limit}`);
}

export function contextSwitches(pid: number): number {
  const statuses = readdirSync(`/proc/${pid}/task`).map((task) =>
    readFileSync(`/proc/${pid}/task/${task}/status`, "utf8"),
  );
  return [...statuses.join("").matchAll(/ctxt_switches:\s*(\d+)/g)].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );
}

export function residentMegabytes(pid: number): number {
  return Number(run("ps", "-o", "rss=", "-p", String(pid))) / 1024;
}
