// Usage: order.ts BINARY PROFILES...
// Prints the starts of the names of the functions that ran. Each of PROFILES is callgrind's files, with commas, and gets a block of its own.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** A name is cut short as long as that takes in no more than this many bytes of code that did not run. */
const SLACK = 1_000;
const SHORTEST = 4;

interface Code {
  name: string;
  bytes: number;
}

function functionsOf(binary: string): Code[] {
  const listing = execFileSync("nm", ["--print-size", binary], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const found = [...listing.matchAll(/^\w+ (\w+) [tT] (\S+)$/gm)];
  return found.map(([, size = "", name = ""]) => ({ name, bytes: Number.parseInt(size, 16) }));
}

function calledIn(profile: string): string[] {
  return [...readFileSync(profile, "utf8").matchAll(/^fn=([^'\n]+)/gm)].map(([, name = ""]) => name);
}

/** Never with Rust's hash, which differs from one build to the next. */
function startOf(name: string, unused: Code[]): string {
  const whole = name.replace(/17h[0-9a-f]{16}E.*/, "17h");
  const bytesOf = (all: Code[]) => all.reduce((sum, { bytes }) => sum + bytes, 0);
  let matching = unused.filter((code) => code.name.startsWith(whole.slice(0, SHORTEST)));
  const unavoidable = bytesOf(matching.filter((code) => code.name.startsWith(whole)));
  for (let length = SHORTEST; length < whole.length; length++) {
    matching = matching.filter((code) => code.name.startsWith(whole.slice(0, length)));
    if (bytesOf(matching) <= unavoidable + SLACK) return whole.slice(0, length);
  }
  return whole;
}

const [binary = "", ...blocks] = process.argv.slice(2);
let unplaced = functionsOf(binary);
console.log(
  "# The functions that short commands and a host run. build.rs keeps them together, and scripts/order_code.sh writes this.",
);
for (const block of blocks) {
  const called = new Set(block.split(",").flatMap(calledIn));
  const unused = unplaced.filter(({ name }) => !called.has(name));
  const names = unplaced.map(({ name }) => name).filter((name) => called.has(name));
  const starts: string[] = [];
  for (const name of names.sort()) {
    if (!starts.some((start) => name.startsWith(start))) starts.push(startOf(name, unused));
  }
  unplaced = unplaced.filter(({ name }) => !starts.some((start) => name.startsWith(start)));
  console.log(starts.join("\n"));
}
