// Sending, starting and idling.

import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { alternate, contextSwitches, figure, hyperfine, residentMegabytes, run, target } from "./measure.ts";
import { startUp, withSession } from "./pi.ts";
import { isBuilt, STATIC } from "./static.ts";

export async function send(): Promise<void> {
  await withSession(async () => {
    // Long enough for Pi to have finished drawing, so that each message finds it idle.
    const rest = "sh -c 'pix wait bench; sleep 0.1'";
    for (const [pix, goal] of [
      ["pix", 100],
      [STATIC, 150],
    ] as const) {
      if (pix === STATIC && !isBuilt()) continue;
      const sends = await alternate(
        9,
        () => hyperfine(`${pix} send bench hello`, 7, rest, 1),
        () => hyperfine("env PIX_DISABLE=1 pi -p hello", 2, undefined, 0),
      );
      figure("pi -p", sends.second, "ms");
      figure(pix === STATIC ? "the static pix send" : "pix send", sends.first, "ms");
      target("it is faster by", sends.ratio, "×", "at least", goal);
    }
    figure("pix send --wait", hyperfine("pix send bench hello --wait", 50, rest), "ms");
    figure("pix sessions --live", hyperfine("pix sessions --live", 200), "ms");
  });
}

export async function start(): Promise<void> {
  writeFileSync("empty.ts", "export default function () {}\n");
  const {
    first: empty,
    second: pix,
    ratio,
  } = await alternate(
    101,
    () => startUp("./empty.ts"),
    () => startUp("./.pi/agent/extensions/pix/index.ts"),
  );
  figure("Pi with an empty extension", empty, "ms");
  figure("Pi with pix", pix, "ms");
  target("pix adds", (ratio - 1) * 100, "%", "at most", 3);
}

export async function idle(): Promise<void> {
  await withSession(async (host) => {
    run("pix", "send", "bench", "@tool list_sessions", "--wait");
    await setTimeout(1_000);
    target("a host's resident memory, after a tool call", residentMegabytes(host), "MB", "at most", 12);
    if (!existsSync("/proc/self/task")) return console.log("  Wake-ups are counted only on Linux.");
    const before = contextSwitches(host);
    await setTimeout(10_000);
    target("its wake-ups in 10 s", contextSwitches(host) - before, "", "at most", 0);
  });
}
