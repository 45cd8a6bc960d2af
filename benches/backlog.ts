// How close a backlog comes to the best schedule, and what a long queue costs.

import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { figure, hyperfine, median, residentMegabytes, run, target, time } from "./measure.ts";
import { runnerPid, withOwnState } from "./own-state.ts";
import { until } from "./pi.ts";

const TASKS = 40;
const JOBS = 4;
const MODEL_SECONDS = 5;
/** The scripted model sends so many events for a tool call and the answer after it. */
const EVENTS = 7;
const CHECK = "sleep 0.2";
const QUEUED = 1_000;

interface Delegation {
  name: string;
  phase: string;
  rounds: { started_at: string }[];
}

function makeRepository(name: string, tasks: string[]): void {
  writeFileSync(".gitconfig", "[user]\nname = bench\nemail = bench@example.invalid\n");
  run("git", "init", "--quiet", name);
  run("git", "-C", name, "commit", "--quiet", "--allow-empty", "--message", "first");
  writeFileSync(`${name}.md`, tasks.map((task) => `- ${task.replaceAll("\n", "\n  ")}\n`).join(""));
}

function task(number: number): string {
  const pause = `@pause ${(MODEL_SECONDS * 1000) / EVENTS}`;
  return `${pause}\n@tool bash ${JSON.stringify({ command: `touch file-${number}` })}\n${pause}`;
}

/** What the tasks cannot do without: each one's Pi in a tmux window, without pix, and its check. */
async function bareRun(count: number): Promise<number> {
  const prompt = JSON.stringify(task(0).replaceAll("touch", ":"));
  writeFileSync(
    "one-task.js",
    `export default (pi) => {
      pi.on("session_start", () => pi.sendUserMessage(${prompt}));
      pi.on("agent_end", (_, ctx) => ctx.shutdown());
    }`,
  );
  const agent = `PIX_DISABLE=1 pi -e one-task.js; ${CHECK}; tmux wait-for -S bare{}`;
  const all = `seq ${count} | xargs -P ${JOBS} -I {} tmux new-session -d "$0" ';' wait-for bare{}`;
  const taken = await time(() => run("sh", "-c", all, agent));
  assert(taken > Math.ceil(count / JOBS) * MODEL_SECONDS * 1000, "the bare tasks did not run");
  return taken;
}

export async function backlog(): Promise<void> {
  await withOwnState("backlog", async () => {
    makeRepository(
      "forty",
      Array.from({ length: TASKS }, (_, number) => task(number)),
    );
    const log = `${process.cwd()}/setups`;
    run("mkdir", "-p", `${process.env.PIX_HOME}/config`);
    writeFileSync(
      `${process.env.PIX_HOME}/config/config.toml`,
      `[plugins.delegate]\nsetup = 'echo $PIX_DELEGATE $(date +%s%3N) >>${log}'`,
    );
    const alone = median([await bareRun(1), await bareRun(1), await bareRun(1)]);
    const best = await bareRun(TASKS);
    const flags = ["--cwd", "forty", "--check", CHECK, "--merge", "--jobs", `${JOBS}`, "--wait"];
    const whole = await time(() => run("pix", "backlog", "forty.md", ...flags));
    const done = JSON.parse(run("pix", "--json", "delegations", "--all")) as Delegation[];
    assert(done.length === TASKS && done.every(({ phase }) => phase === "landed"));
    figure(`${TASKS} tasks, ${JOBS} at a time, until all have landed`, whole / 1000, "s");
    figure("the same agents and checks under xargs", best / 1000, "s");
    target("it takes longer by", whole / best, "×", "at most", 1.15);
    figure("against agents that never share a core", whole / ((TASKS / JOBS) * alone), "×");

    const setups = new Map(
      run("cat", log)
        .split("\n")
        .map((line) => line.split(" ") as [string, string]),
    );
    const delays = done.map(
      ({ name, rounds }) => Number(setups.get(name)) - Date.parse(rounds[0]?.started_at ?? ""),
    );
    target("from a task's turn until its worktree is set up", median(delays), "ms", "at most", 250);
    figure("the slowest", Math.max(...delays), "ms");
  });
}

export async function queue(): Promise<void> {
  await withOwnState("queue", async () => {
    makeRepository(
      "long",
      Array.from({ length: QUEUED + 1 }, (_, number) => `@stall forever\nTask number ${number}`),
    );
    const flags = ["--cwd", "long", "--jobs", "1", "--window", "none"];
    figure(
      `pix backlog with ${QUEUED + 1} items`,
      await time(() => run("pix", "backlog", "long.md", ...flags)),
      "ms",
    );
    try {
      await until(() => run("pix", "sessions", "--live", "--json") !== "[]");
      await setTimeout(5_000);
      for (const command of ["delegations", "report"])
        target(`pix ${command} with ${QUEUED} queued`, hyperfine(`pix ${command}`, 10), "ms", "at most", 100);
      target("the runner's resident memory", residentMegabytes(runnerPid()), "MB", "at most", 30);
    } finally {
      run("pix", "workflows", "stop", "long");
      run("pix", "workflows", "forget", "long");
      const [working] = JSON.parse(run("pix", "--json", "report")).running as Delegation[];
      if (working) run("pix", "discard", working.name, "--force");
    }
  });
}
