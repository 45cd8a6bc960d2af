// Side calls on the prompt cache.

import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { alternate, figure, median, run, target, time } from "./measure.ts";
import { withSession } from "./pi.ts";

const SPLICES = 20;

const SPLICING = `
local capture = { api = "anthropic-messages", body = pix.fs.read("body.json") }
local tail = '{"messages":[{"role":"assistant","content":"Done."},{"role":"user","content":"Why?"}]}'
local start = os.clock()
for _ = 1, ${SPLICES} do pix.replay.extend(capture, tail) end
return (os.clock() - start) * 1000 / ${SPLICES}`;

/** Tool calls that read source code, with its quotes and line breaks. */
function largeBody(): string {
  const source = readFileSync(import.meta.filename, "utf8");
  const messages: object[] = [];
  for (let size = 0; size < 4_000_000; size += source.length + 500) {
    const id = `toolu_${size}`;
    const call = { type: "tool_use", id, name: "read", input: { path: `src/file${size}.ts` } };
    messages.push({
      role: "assistant",
      content: [{ type: "text", text: "I will read the next file." }, call],
    });
    messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: id, content: source }] });
  }
  return JSON.stringify({ model: "any", messages, max_tokens: 32_000 });
}

export async function replay(): Promise<void> {
  appendFileSync(".pi/agent/count-cache", "");
  await withSession(() => {
    for (let turn = 0; turn < 20; turn++) {
      execFileSync("pix", ["send", "bench", "--wait"], {
        input: `Turn ${turn}. ${"Some words to read. ".repeat(1_000)}`,
      });
    }
    const { tokens } = JSON.parse(run("pix", "btw", "bench", "How far are you?", "--json"));
    figure("a side call's input", tokens.input + tokens.cache_read, "tok");
    target(
      "a prefix that the session had sent",
      (100 * tokens.cache_read) / (tokens.input + tokens.cache_read),
      "%",
      "at least",
      99,
    );
  });

  const body = largeBody();
  writeFileSync("body.json", body);
  const inNode = async () => {
    const times: number[] = [];
    for (let round = 0; round < SPLICES; round++)
      times.push(await time(() => JSON.stringify(JSON.parse(body))));
    return median(times);
  };
  const { first, second, ratio } = await alternate(9, () => Number(run("pix", "eval", SPLICING)), inNode);
  figure(`JSON.parse and JSON.stringify of ${(body.length / 1e6).toFixed(1)} MB`, second, "ms");
  figure("pix.replay.extend", first, "ms");
  target("it is faster by", ratio, "×", "at least", 2);
}
