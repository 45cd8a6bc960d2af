// What confinement adds to each of a delegate's shell commands.

import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { alternate, figure, run, target, time } from "./measure.ts";

const HOME_ENTRIES = 100;

export async function confinement(): Promise<void> {
  // Each entry beside a protected folder takes a rule.
  for (let number = 0; number < HOME_ENTRIES; number++) mkdirSync(`folder-${number}`);
  run("git", "init", "-q", "confined");
  const identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"];
  run("git", "-C", "confined", ...identity, "commit", "-q", "--allow-empty", "-m", "first");
  const task = `@tool bash ${JSON.stringify({ command: "printenv PIX_CONFINEMENT; touch kept" })}`;
  const rules = run("pix", "delegate", task, "--cwd", "confined", "--worktree", "--wait").replace(
    "result: ",
    "",
  );
  const env = { ...process.env, PIX_CONFINEMENT: rules };
  const shell = (line: string) => () => time(() => execFileSync("bash", ["-c", line], { env }));
  const { first, second } = await alternate(300, shell("true"), shell('exec pix --confined "$0" true'));
  figure("a shell command", first, "ms");
  target("confinement adds", second - first, "ms", "at most", 5);
  const bare = await alternate(300, shell("true"), shell("pix --version; exec bash -c true"));
  figure("its floor: starting pix and a second shell", bare.second - bare.first, "ms");
}
