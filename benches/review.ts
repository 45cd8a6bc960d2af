// A large diff on the board.

import assert from "node:assert";
import { readdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { figure, median, run, target, time } from "./measure.ts";
import { withOwnState } from "./own-state.ts";
import { until } from "./pi.ts";

const LINES = 100_000;
const TRIES = 15;

const screen = () => run("tmux", "capture-pane", "-p", "-t", "review");

function press(key: string, awaited: string): Promise<number> {
  return time(() => {
    run("tmux", "send-keys", "-t", "review", key);
    const deadline = Date.now() + 60_000;
    while (!screen().includes(awaited)) assert(Date.now() < deadline, screen());
  });
}

async function measure(files: number): Promise<void> {
  const folder = `review-${files}`;
  run("git", "init", "--quiet", folder);
  run("git", "-C", folder, "commit", "--quiet", "--allow-empty", "--message", "first");
  const lines = `seq -f 'const line%g = compute(first, second) + 1;' ${LINES}`;
  const command = `${lines} | split -a 3 -l ${LINES / files} && git add . && git commit --quiet -m work`;
  const task = `@tool bash ${JSON.stringify({ command })}`;
  run(
    "pix",
    "delegate",
    task,
    "--cwd",
    folder,
    "--worktree",
    "--label",
    folder,
    "--window",
    "none",
    "--wait",
  );
  await until(() => run("pix", "sessions", "--live", "--json") === "[]");
  const board = ["env", `PIX_HOME=${process.env.PIX_HOME}`, "pix", "board"];
  run("tmux", "new-session", "-d", "-s", "review", "-x", "120", "-y", "50", ...board);
  await until(() => screen().includes("d diff"));
  await setTimeout(2_000);
  const opening: number[] = [];
  const moving: number[] = [];
  while (opening.length < TRIES) {
    opening.push(await press("d", "Changes of"));
    moving.push(await press("G", `line${LINES} `));
    await press("q", "d diff");
  }
  target(`${LINES} lines in ${files} files open after`, median(opening), "ms", "at most", 200);
  figure("the slowest", Math.max(...opening), "ms");
  figure("a key then takes", median(moving), "ms");
  run("tmux", "kill-session", "-t", "review");
  run("pix", "discard", folder, "--force");
}

export async function review(): Promise<void> {
  await withOwnState("review", async () => {
    writeFileSync(".gitconfig", "[user]\nname = bench\nemail = bench@example.invalid\n");
    for (const files of [1, 1000]) await measure(files);
    // The runner is still deleting the worktrees.
    await until(() => readdirSync("review/state/trash").length === 0);
    await setTimeout(1_000);
  });
}
