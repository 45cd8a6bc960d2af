// The session index, beside Pi's own listing and ripgrep.

import { readFileSync, rmSync, statSync } from "node:fs";
import { RARE_WORD, writeHistory } from "./corpus.ts";
import { alternate, figure, hyperfine, run, target } from "./measure.ts";

const SESSIONS = ".pi/agent/sessions";
const INDEX = ".cache/pix/index.db";

/** The call alone, without Node's and Pi's start. */
function listAll(): number {
  const code = `const { SessionManager } = await import("${import.meta.resolve("@earendil-works/pi-coding-agent")}");
    const start = performance.now(); await SessionManager.listAll(); console.log(performance.now() - start);`;
  return Number(run("node", "--input-type=module", "-e", code));
}

/** Returns the first build's milliseconds for each megabyte. */
async function measure(sessions: number, rounds: number): Promise<number> {
  rmSync(SESSIONS, { recursive: true, force: true });
  const { bytes, conversation } = writeHistory(SESSIONS, sessions);
  run("sync");
  const share = ((conversation / bytes) * 100).toFixed(1);
  console.log(`  ${sessions} sessions, ${(bytes / 1e6).toFixed(0)} MB, ${share}% conversation`);
  const builds = await alternate(rounds, () => hyperfine("pix index", 1, `rm -f ${INDEX}`, 0), listAll);
  const { results } = JSON.parse(readFileSync("times.json", "utf8")) as {
    results: [{ memory_usage_byte: number[] }];
  };
  const lists = await alternate(rounds, () => hyperfine("pix sessions", 20), listAll);
  const search = () => hyperfine(`pix search ${RARE_WORD}`, 20);
  const searches = await alternate(rounds, search, () => hyperfine(`rg -l ${RARE_WORD} ${SESSIONS}`, 5));
  const build = builds.first;
  figure("pix sessions", lists.first, "ms");
  figure("Pi's listAll() beside it", lists.second, "ms");
  figure("pix search, a rare word", searches.first, "ms");
  figure("rg -l", searches.second, "ms");
  figure("pix search --tools, the same word", hyperfine(`pix search ${RARE_WORD} --tools`, 3), "ms");
  figure("pix stats", hyperfine("pix stats", 10), "ms");
  figure("the first build", build, "ms");
  figure("Pi's listAll() beside it", builds.second, "ms");
  target("pix sessions is faster by", lists.ratio, "×", "at least", 200);
  target("pix search is faster by", searches.ratio, "×", "at least", 3);
  target("the first build is faster by", builds.ratio, "×", "at least", 2);
  target("its memory", Math.max(...results[0].memory_usage_byte) / 1e6, "MB", "at most", 150);
  target("the index's share of the history", (statSync(INDEX).size / bytes) * 100, "%", "at most", 15);
  rmSync(SESSIONS, { recursive: true });
  return build / (bytes / 1e6);
}

export async function history(): Promise<void> {
  const small = await measure(1_000, 7);
  const large = await measure(10_000, 1);
  target("build time for each byte, large over small", large / small, "×", "at most", 1.3);
}
