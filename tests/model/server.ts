// A scripted model on loopback, for tests, benchmarks and the demo: node server.ts PI_AGENT_DIR
//
// It points that Pi at itself as the provider `scripted`, prints its port, and appends each request to
// requests.jsonl there. It ends with its standard input, whose lines are commands:
//
//   release KEY     let the replies that stall on KEY go
//   next SCRIPT     use this script (a JSON string) for the next request, whatever its prompt

import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { apiAt, type Body } from "./apis.ts";
import { replyTo } from "./script.ts";

const agentDir = process.argv[2] ?? ".";
const gates = new Map<string, PromiseWithResolvers<void>>();
const refusals = new Map<string, number>();
const overrides: string[] = [];
let requests = 0;

function gate(key: string): PromiseWithResolvers<void> {
  const found = gates.get(key) ?? Promise.withResolvers<void>();
  gates.set(key, found);
  return found;
}

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const refuse = (status: number, message: string) => {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "error", error: { type: "scripted", message } }));
  };
  const api = apiAt(request.url ?? "");
  if (!api) return refuse(404, "no such API");
  const raw = await text(request);
  const body = JSON.parse(raw) as Body;
  const reply = replyTo(api.turns(body), overrides.shift());
  const id = `reply${++requests}`;
  const record = { path: request.url, headers: request.headers, stall: reply.stall, body };
  appendFileSync(join(agentDir, "requests.jsonl"), `${JSON.stringify(record)}\n`);
  if (reply.stall) await gate(reply.stall).promise;
  if (reply.failure) {
    const key = JSON.stringify(reply.failure);
    refusals.set(key, (refusals.get(key) ?? 0) + 1);
    if ((refusals.get(key) ?? 0) <= reply.failure.times)
      return refuse(reply.failure.status, reply.failure.text);
  }
  const usage = {
    input: reply.inputTokens ?? Math.ceil(raw.length / 4),
    output: Math.ceil(reply.text.length / 4),
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of api.events(reply, usage, id)) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

function configurePi(port: number): void {
  const origin = `http://127.0.0.1:${port}`;
  const model = (id: string, api: string, baseUrl: string) => ({
    id,
    api,
    baseUrl,
    contextWindow: 1_000_000,
    reasoning: id === "thinker",
    input: ["text", "image"],
    cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 },
  });
  const models = [
    model("completions", "openai-completions", `${origin}/v1`),
    model("responses", "openai-responses", `${origin}/v1`),
    model("messages", "anthropic-messages", origin),
    model("thinker", "anthropic-messages", origin),
  ];
  const write = (name: string, value: object) => writeFileSync(join(agentDir, name), JSON.stringify(value));
  mkdirSync(agentDir, { recursive: true });
  write("models.json", { providers: { scripted: { baseUrl: origin, apiKey: "none", models } } });
  write("settings.json", {
    defaultProvider: "scripted",
    defaultModel: "completions",
    quietStartup: true,
    retry: { baseDelayMs: 10 },
  });
}

const server = createServer((request, response) => {
  answer(request, response).catch(() => response.destroy());
});
server.listen(0, "127.0.0.1", () => {
  const { port } = server.address() as AddressInfo;
  configurePi(port);
  console.log(port);
});

for await (const line of createInterface({ input: process.stdin })) {
  const [, command, argument = ""] = /^(\w+) (.*)$/.exec(line) ?? [];
  if (command === "release") gate(argument).resolve();
  if (command === "next") overrides.push(JSON.parse(argument) as string);
  console.log("ok");
}
process.exit(0);
