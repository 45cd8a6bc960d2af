// Many sessions, and the board. The hosts are real; a script stands in for each one's Pi.

import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { alternate, figure, hyperfine, median, run, target, time } from "./measure.ts";
import { until } from "./pi.ts";

const SESSIONS = 200;
const SUSPENDED = 20;
const CHANGES = 30;
const IDLE_SECONDS = 20;
const TICKS_PER_SECOND = 100;

class ScriptedSession {
  readonly host = spawn("pix", ["host"], { stdio: ["pipe", "pipe", "inherit"] });
  private readonly session: object;

  constructor(number: number) {
    this.host.stdout.resume();
    const [id, cwd] = [crypto.randomUUID(), `/projects/${number % 12}`];
    const times = { started_at: Date.now(), updated_at: Date.now() };
    this.session = { id, name: `session-${number}`, cwd, messages: 0, cost: 0, tokens: {}, ...times };
    const hello = {
      protocol: 1,
      bridge: { folder: "/nowhere" },
      instance: id,
      pid: this.host.pid,
      mode: "tui",
    };
    const start = {
      state: this.state(),
      mail: [],
      start: {},
      started: {},
      handover: { stuck: [], guards: [] },
    };
    this.write({ id: 1, method: "hello", params: { ...hello, ...start } });
  }

  private state(dialog?: string): object {
    return { activity: "idle", steered: false, dialog, session: this.session };
  }

  private write(frame: object): void {
    this.host.stdin.write(`${JSON.stringify(frame)}\n`);
  }

  show(dialog: string): void {
    this.write({ method: "state", params: this.state(dialog) });
  }

  async end(): Promise<void> {
    const ended = once(this.host, "exit");
    this.host.kill("SIGCONT");
    this.host.stdin.end();
    await ended;
  }
}

function cpuSeconds(pid: string): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ");
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}

async function measureBoard(changing: ScriptedSession): Promise<void> {
  const size = ["-x", "120", "-y", "40"];
  const pid = run(
    "tmux",
    "new-session",
    "-d",
    "-s",
    "board",
    ...size,
    "-P",
    "-F",
    "#{pane_pid}",
    "pix",
    "board",
  );
  const screen = () => run("tmux", "capture-pane", "-p", "-t", "board");
  await until(() => screen().includes(`${SESSIONS} sessions`));
  const delays: number[] = [];
  for (let change = 0; change < CHANGES; change++) {
    await setTimeout(100);
    const title = `question ${change}?`;
    delays.push(
      await time(() => {
        changing.show(title);
        const deadline = Date.now() + 10_000;
        while (!screen().includes(title)) assert(Date.now() < deadline, `the board never showed "${title}"`);
      }),
    );
  }
  figure("a change shows on the board after", median(delays), "ms");
  target("at the slowest", Math.max(...delays), "ms", "at most", 100);
  await setTimeout(1_000);
  const before = cpuSeconds(pid);
  await setTimeout(IDLE_SECONDS * 1_000);
  target(
    "an idle board's share of a core",
    (100 * (cpuSeconds(pid) - before)) / IDLE_SECONDS,
    "%",
    "at most",
    1,
  );
  run("tmux", "kill-session", "-t", "board");
}

export async function live(): Promise<void> {
  const listed = () => JSON.parse(run("pix", "sessions", "--live", "--json")).length;
  const [home, otherHome] = [process.cwd(), `${process.cwd()}/alone`];
  process.env.HOME = otherHome;
  const alone = new ScriptedSession(0);
  process.env.HOME = home;
  const first = new ScriptedSession(0);
  const sessions = [first];
  try {
    while (sessions.length < SESSIONS) sessions.push(new ScriptedSession(sessions.length));
    await until(() => listed() === SESSIONS);
    await setTimeout(5_000);
    for (const { host } of sessions.slice(-SUSPENDED)) host.kill("SIGSTOP");
    const listing = (home: string) => () => {
      process.env.HOME = home;
      return hyperfine("pix sessions --live", 20);
    };
    const { first: one, second: many, ratio } = await alternate(15, listing(otherHome), listing(home));
    figure("pix sessions --live with one session", one, "ms");
    figure(`with ${SESSIONS}, ${SUSPENDED} of them suspended`, many, "ms");
    target("it takes longer by", ratio, "×", "at most", 2.5);
    const reading = (folder: string) => hyperfine(`sh -c "cat ${folder}/.local/state/pix/live/*.json"`, 50);
    figure("its floor: one session, and reading the records", one + reading(home) - reading(otherHome), "ms");
    await measureBoard(first);
  } finally {
    await Promise.all([alone, ...sessions].map((session) => session.end()));
  }
}
