// What goes wrong meanwhile.

import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { chance, count, pix } from "./tools.ts";

const LIVE = ".local/state/pix/live";

function isRunning(pid: number) {
  return (
    spawnSync("ps", ["-o", "stat=", "-p", String(pid)])
      .stdout.toString()
      .trim()
      .match(/^[^Z]/) !== null
  );
}

export function hosts() {
  return readdirSync(LIVE).flatMap((name) => {
    const host = Number(name.match(/^(\d+)\.json$/)?.[1]);
    try {
      return host && isRunning(host)
        ? [{ host, ...JSON.parse(readFileSync(`${LIVE}/${name}`, "utf8")).session }]
        : [];
    } catch {
      return [];
    }
  });
}

function kill(pid: number) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

function editPlugin(isBroken: boolean) {
  mkdirSync(".config/pix/plugins", { recursive: true });
  const source = `pix.on("tool_result", function() return ${Date.now()} end)${isBroken ? " end" : ""}`;
  writeFileSync(".config/pix/plugins/edited.lua", source);
}

async function restartTmux() {
  spawnSync("tmux", ["kill-server"]);
  while (hosts().length > 0) await setTimeout(100);
  await pix(["restore"]);
}

export async function causeFaults(seed: string, progress: () => number) {
  const { next, pick } = chance(`${seed}/faults`);
  const faults = {
    "killed hosts": ({ host }) => kill(host),
    "killed Pis": async ({ pid, host }) => {
      kill(pid);
      if (next() < 0.5) kill(host);
      await setTimeout(200);
      await pix(["restore"]);
    },
    reloads: ({ id }) => pix(["reload", id, "--timeout", "0.1"]),
    compactions: ({ id }) => pix(["compact", id], { killAfter: 5_000 }),
    "plugin edits": () => editPlugin(next() < 0.3),
  };
  let hasRestartedTmux = false;
  while (progress() < 1 || !hasRestartedTmux) {
    await setTimeout(100 + next() * 600);
    const [name, fault] = pick(Object.entries(faults));
    const victim = pick(hosts());
    if (progress() > 0.5 && !hasRestartedTmux) {
      hasRestartedTmux = true;
      count("tmux restarts");
      await restartTmux();
    } else if (victim) {
      count(name);
      await fault(victim);
    }
  }
  editPlugin(false);
}
