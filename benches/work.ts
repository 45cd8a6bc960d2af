// What a night of delegations leaves behind: finished worktrees, budgets, and a runner that waits.

import assert from "node:assert";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { writeHistory } from "./corpus.ts";
import {
  alternate,
  contextSwitches,
  figure,
  hyperfine,
  median,
  residentMegabytes,
  run,
  target,
  time,
} from "./measure.ts";
import { runnerPid, withOwnState } from "./own-state.ts";
import { until } from "./pi.ts";

const WORKTREES = 50;
const BOARDS = 15;

function finishWorktrees(): void {
  writeFileSync(".gitconfig", "[user]\nname = bench\nemail = bench@example.invalid\n");
  run("git", "init", "--quiet", "shop");
  run("git", "-C", "shop", "commit", "--quiet", "--allow-empty", "--message", "first");
  for (let number = 0; number < WORKTREES; number++) {
    const commit = number % 2 === 0 ? " && git add . && git commit -m work" : "";
    const task = `@tool bash ${JSON.stringify({ command: `echo work >file-${number}${commit}` })}`;
    run("pix", "delegate", task, "--cwd", "shop", "--worktree", "--window", "none", "--wait");
  }
}

/** A PATH on which git first runs this shell line. */
function pathWithGit(before: string): string {
  const real = run("sh", "-c", "command -v git");
  mkdirSync("shim", { recursive: true });
  writeFileSync("shim/git", `#!/bin/sh\n${before}\nexec ${real} "$@"\n`, { mode: 0o755 });
  return `PATH=${process.cwd()}/shim:${process.env.PATH}`;
}

/** From the key that starts it, so that tmux's own start does not count. */
async function untilBoardIsDrawn(path: string): Promise<number> {
  const command = [
    "env",
    path,
    `PIX_HOME=${process.env.PIX_HOME}`,
    "sh",
    "-c",
    "echo waiting; read _; exec pix board",
  ];
  const screen = () => run("tmux", "capture-pane", "-p", "-t", "board");
  run("tmux", "new-session", "-d", "-s", "board", "-x", "120", "-y", "90", ...command);
  await until(() => screen().includes("waiting"));
  const elapsed = await time(() => {
    run("tmux", "send-keys", "-t", "board", "Enter");
    const deadline = Date.now() + 60_000;
    while (screen().split("1 file").length <= WORKTREES) assert(Date.now() < deadline, screen());
  });
  run("tmux", "kill-session", "-t", "board");
  await setTimeout(500);
  return elapsed;
}

export async function worktrees(): Promise<void> {
  await withOwnState("worktrees", async () => {
    finishWorktrees();
    await until(() => run("pix", "sessions", "--live", "--json") === "[]");
    await setTimeout(2_000);
    writeFileSync("gits", "");
    run("env", pathWithGit(`echo >>${process.cwd()}/gits`), "pix", "delegations");
    target(
      "git processes for each in pix delegations",
      readFileSync("gits").length / WORKTREES,
      "",
      "at most",
      1,
    );
    figure(`pix delegations with ${WORKTREES} worktrees`, hyperfine("pix delegations", 10), "ms");

    // A board that waited for git would miss its target by far.
    const slowGit = pathWithGit("sleep 0.2");
    const times: number[] = [];
    while (times.length < BOARDS) times.push(await untilBoardIsDrawn(slowGit));
    target("the board has drawn them all after", median(times), "ms", "at most", 100);
  });
}

export async function budget(): Promise<void> {
  const listing = (sessions: number) => {
    const home = `${process.cwd()}/budgets-${sessions}`;
    writeHistory(`${home}/.pi/agent/sessions`, sessions);
    const setAll =
      "for _, session in ipairs(pix.sessions.list({ all = true })) do pix.budgets.set(session.id, 5) end";
    run("env", `HOME=${home}`, "pix", "eval", setAll);
    assert(JSON.parse(run("env", `HOME=${home}`, "pix", "--json", "budget")).length >= sessions);
    return () => hyperfine(`env HOME=${home} pix budget`, 3);
  };
  const { first, second, ratio } = await alternate(5, listing(100), listing(1_000));
  figure("pix budget with 100 sessions' budgets", first, "ms");
  figure("with 1,000", second, "ms");
  target("it takes longer by", ratio, "×", "at most", 10);
}

export async function runner(): Promise<void> {
  await withOwnState("runner", async () => {
    run("pix", "delegate", "@stall forever", "--label", "stalled", "--window", "none");
    try {
      await setTimeout(3_000);
      const pid = runnerPid();
      const before = contextSwitches(pid);
      await setTimeout(10_000);
      target("its wake-ups in 10 s, while a delegate works", contextSwitches(pid) - before, "", "at most", 0);
      figure("its resident memory", residentMegabytes(pid), "MB");
    } finally {
      run("pix", "delegation_close", "stalled");
    }
  });
}
