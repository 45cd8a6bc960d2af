// `pix merge` beside `git merge`, in a large repository.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { alternate, figure, hyperfine, run, target } from "./measure.ts";
import { until } from "./pi.ts";

const FOLDERS = 500;
const FILES_IN_EACH = 100;
const MERGES = 9;

function git(...args: string[]): string {
  return run("git", "-C", "large", ...args);
}

function makeRepository(): void {
  writeFileSync(".gitconfig", "[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n");
  run("git", "init", "--quiet", "large");
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(`large/folder-${folder}`);
    for (let file = 0; file < FILES_IN_EACH; file++) {
      writeFileSync(`large/folder-${folder}/file-${file}`, `${folder} ${file}\n`);
    }
  }
  git("add", ".");
  git("commit", "--quiet", "--message", "first");
  git("gc", "--quiet");
}

/** Until the last worktree is deleted and the disk has it all, so that neither side pays for the other. */
async function untilQuiet(): Promise<void> {
  await until(() => !existsSync(".local/state/pix/followers/runner.sock"));
  run("sync");
  await setTimeout(1_100);
  git("status");
}

/** Returns the branch of a delegate that has finished. The repository's own branch has moved on since. */
async function finishDelegate(label: string): Promise<string> {
  const command = `echo ${label} >>folder-1/file-1 && echo new >${label} && git add . && git commit -qm ${label}`;
  const flags = ["--cwd", "large", "--worktree", "--window", "none", "--wait", "--label", label];
  const { branch } = JSON.parse(
    run("pix", "--json", "delegate", `@tool bash ${JSON.stringify({ command })}`, ...flags),
  );
  writeFileSync("large/folder-2/file-2", label);
  git("commit", "--quiet", "--all", "--message", "meanwhile");
  await untilQuiet();
  return branch;
}

export async function merge(): Promise<void> {
  makeRepository();
  let number = 0;
  const byGit = async () => {
    const elapsed = hyperfine(
      `git -C large merge --no-edit ${await finishDelegate(`work${++number}`)}`,
      1,
      undefined,
      0,
    );
    git("reset", "--quiet", "--hard", "HEAD~");
    await untilQuiet();
    return elapsed;
  };
  const { first, second, ratio } = await alternate(MERGES, byGit, () =>
    hyperfine(`pix merge work${number}`, 1, undefined, 0),
  );
  figure(`git merge among ${FOLDERS * FILES_IN_EACH} files`, first, "ms");
  figure("pix merge", second, "ms");
  target("it takes longer by", ratio, "×", "at most", 2);
  await untilQuiet();
  const look = hyperfine("git -C large status", MERGES);
  figure("its floor: git merge, and two looks at a worktree", first + 2 * look, "ms");
}
