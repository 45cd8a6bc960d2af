// The session index, beside Pi's own listing, ripgrep and ccusage.

import { globSync, readFileSync, rmSync, statSync } from "node:fs";
import { RARE_WORD, writeHistory, writeLongSession } from "./corpus.ts";
import { figure, hyperfine, median, run, target } from "./measure.ts";
import { FOLDERS, writeTranscripts } from "./transcripts.ts";

const SESSIONS = ".pi/agent/sessions";
const COSTS = ".local/state/pix/costs.db";
const NO_WORD = "zzqxjv";
/** Each number of sessions, with its rounds. */
const SIZES = [
  [1_000, 7],
  [10_000, 3],
] as const;

/** The call alone, without Node's and Pi's start. */
function listAll(): number {
  const code = `const { SessionManager } = await import("${import.meta.resolve("@earendil-works/pi-coding-agent")}");
    const start = performance.now(); await SessionManager.listAll(); console.log(performance.now() - start);`;
  return Number(run("node", "--input-type=module", "-e", code));
}

function databases(): string[] {
  return globSync(".cache/pix/*.db");
}

/** Also without the stored costs, which would otherwise count the sessions of an earlier round. */
function forgetAll(): void {
  for (const file of [...databases(), COSTS]) rmSync(file, { force: true });
}

function withoutIndex(command: string): number {
  forgetAll();
  return hyperfine(command, 1, undefined, 0);
}

/** What no answer can be quicker than: starting pix, and one look at each file or one reading of it, on all cores. */
function floors(folder: string): void {
  const start = hyperfine("pix sessions --live", 20);
  // Both find nothing, and so exit with 1. No file is small enough to be read by the first.
  const ripgrep = (flags: string) =>
    hyperfine(`sh -c "rg --no-ignore ${flags} ${NO_WORD} ${folder} || true"`, 10);
  const idle = ripgrep("--max-depth 0");
  figure("the floor of a later command", start + ripgrep("--max-filesize 1") - idle, "ms");
  figure("the floor of a first command", start + ripgrep("") - idle, "ms");
}

/** Of the command that was timed last. */
function peakMegabytes(): number {
  const times = JSON.parse(readFileSync("times.json", "utf8")) as {
    results: [{ memory_usage_byte: number[] }];
  };
  return Math.max(...times.results[0].memory_usage_byte) / 1e6;
}

/** Times commands in turns with one baseline. Each has a label, its timing, and how many times faster it must be. */
function race(
  rounds: number,
  name: string,
  baseline: () => number,
  ...commands: [string, () => number, number][]
): void {
  const baselines: number[] = [];
  const times = commands.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, [, time]] of commands.entries()) times[at]?.push(time());
    baselines.push(baseline());
  }
  figure(name, median(baselines), "ms");
  for (const [at, [label, , factor]] of commands.entries()) {
    const own = times[at] ?? [];
    figure(label, median(own), "ms");
    target(
      "  faster by",
      median(own.map((time, round) => (baselines[round] ?? 0) / time)),
      "×",
      "at least",
      factor,
    );
  }
}

function sums(harness: string, rounds: number): void {
  const [ours, theirs] = [`pix stats --harness ${harness}`, `ccusage ${harness} daily --offline --json`];
  race(
    rounds,
    `ccusage ${harness}`,
    () => hyperfine(theirs, 1, undefined, 0),
    ["the first pix stats", () => withoutIndex(ours), 3],
    ["a later pix stats", () => hyperfine(ours, 10), 100],
  );
  const { tokens } = JSON.parse(run("sh", "-c", `${ours} --json`)).total as {
    tokens: Record<string, number>;
  };
  const { totalTokens } = JSON.parse(run("sh", "-c", theirs)).totals as { totalTokens: number };
  const difference = Object.values(tokens).reduce((sum, count) => sum + count) - totalTokens;
  target("tokens that only one of the two counts", Math.abs(difference), "", "at most", 0);
}

export async function history(): Promise<void> {
  for (const [sessions, rounds] of SIZES) {
    rmSync(SESSIONS, { recursive: true, force: true });
    const { bytes, conversation } = writeHistory(SESSIONS, sessions);
    run("sync");
    const share = ((conversation / bytes) * 100).toFixed(1);
    console.log(`  ${sessions} sessions, ${(bytes / 1e6).toFixed(0)} MB, ${share}% conversation`);
    race(
      rounds,
      "Pi's listAll()",
      listAll,
      ["the very first pix sessions", () => withoutIndex("pix sessions"), 6],
      ["a later pix sessions", () => hyperfine("pix sessions", 20), 250],
      ["the whole first build", () => withoutIndex("pix index"), 2],
    );
    target("the build's memory", peakMegabytes(), "MB", "at most", 150);
    const size = databases().reduce((sum, file) => sum + statSync(file).size, 0);
    target("the index's share of the history", (size / bytes) * 100, "%", "at most", 15);
    const search = `pix search ${RARE_WORD}`;
    const ripgrep = () => hyperfine(`rg -l ${RARE_WORD} ${SESSIONS}`, 5);
    race(rounds, "rg -l", ripgrep, ["pix search, a rare word", () => hyperfine(search, 20), 5]);
    rmSync(globSync(`${SESSIONS}/*/*_session-0.jsonl`)[0] ?? "");
    figure("the first search after a file was deleted", hyperfine(search, 1, undefined, 0), "ms");
    figure("pix search --tools, the same word", hyperfine(`${search} --tools`, 3), "ms");
    sums("pi", rounds);
    floors(SESSIONS);
  }
  rmSync(SESSIONS, { recursive: true });
  forgetAll();
}

export async function harnesses(): Promise<void> {
  for (const harness of ["claude", "codex"] as const) {
    // This also fetches Pi's prices.
    run("pix", "install", harness);
    for (const [sessions, rounds] of SIZES) {
      const bytes = writeTranscripts(harness, sessions);
      run("sync");
      console.log(`  ${sessions} sessions of ${harness}, ${(bytes / 1e6).toFixed(0)} MB`);
      sums(harness, rounds);
      floors(FOLDERS[harness]);
      rmSync(FOLDERS[harness], { recursive: true });
    }
    forgetAll();
    run("pix", "uninstall", harness);
  }
}

export async function long(): Promise<void> {
  const id = writeLongSession(SESSIONS);
  console.log(`  one session of ${(statSync(`${SESSIONS}/long.jsonl`).size / 1e6).toFixed(0)} MB`);
  const firstScreen = `sh -c "pix show ${id} | head -50"`;
  target(
    "pix show's first screen, with no index yet",
    median([1, 2, 3].map(() => withoutIndex(firstScreen))),
    "ms",
    "at most",
    200,
  );
  target("pix show's first screen", hyperfine(firstScreen, 5), "ms", "at most", 200);
  for (const command of ["last", "show", "show --tools", "show --tools --json", "show --tools --html"]) {
    figure(`pix ${command}`, hyperfine(`pix ${command} ${id}`, 1, undefined, 1), "ms");
    target("  its memory", peakMegabytes(), "MB", "at most", 100);
  }
  rmSync(SESSIONS, { recursive: true });
  forgetAll();
}
