// The session index, beside Pi's own listing and ripgrep.

import { readFileSync, rmSync, statSync } from "node:fs";
import { RARE_WORD, writeHistory } from "./corpus.ts";
import { figure, hyperfine, median, run, target } from "./measure.ts";

const SESSIONS = ".pi/agent/sessions";
const INDEX = ".cache/pix/index.db";

/** The call alone, without Node's and Pi's start. */
function listAll(): number {
  const code = `const { SessionManager } = await import("${import.meta.resolve("@earendil-works/pi-coding-agent")}");
    const start = performance.now(); await SessionManager.listAll(); console.log(performance.now() - start);`;
  return Number(run("node", "--input-type=module", "-e", code));
}

/** Returns the first build's milliseconds for each megabyte. */
function measure(sessions: number, runs: number): number {
  rmSync(SESSIONS, { recursive: true, force: true });
  const { bytes, conversation } = writeHistory(SESSIONS, sessions);
  run("sync");
  console.log(
    `  ${sessions} sessions, ${(bytes / 1e6).toFixed(0)} MB, ${((conversation / bytes) * 100).toFixed(1)}% conversation`,
  );
  const pi = median(Array.from({ length: runs }, listAll));
  const build = hyperfine("pix index", runs, `rm -f ${INDEX}`);
  const { results } = JSON.parse(readFileSync("times.json", "utf8")) as {
    results: [{ memory_usage_byte: number[] }];
  };
  const [list, search] = [hyperfine("pix sessions", 50), hyperfine(`pix search ${RARE_WORD}`, 50)];
  const rg = hyperfine(`rg -l ${RARE_WORD} ${SESSIONS}`, 10);
  figure("Pi's listAll()", pi, "ms");
  figure("pix sessions", list, "ms");
  figure("rg -l", rg, "ms");
  figure("pix search, a rare word", search, "ms");
  figure("pix search --tools, the same", hyperfine(`pix search ${RARE_WORD} --tools`, 3), "ms");
  figure("pix stats", hyperfine("pix stats", 10), "ms");
  figure("the first build", build, "ms");
  target("pix sessions is faster by", pi / list, "×", "at least", 200);
  target("pix search is faster by", rg / search, "×", "at least", 3);
  target("the first build is faster by", pi / build, "×", "at least", 2);
  target("its memory", Math.max(...results[0].memory_usage_byte) / 1e6, "MB", "at most", 150);
  target("the index's share of the history", (statSync(INDEX).size / bytes) * 100, "%", "at most", 15);
  rmSync(SESSIONS, { recursive: true });
  return build / (bytes / 1e6);
}

export async function history(): Promise<void> {
  const small = measure(1_000, 5);
  const large = measure(10_000, 1);
  target("build time for each byte, large over small", large / small, "×", "at most", 1.3);
}
