// A scripted model on loopback, for tests, benchmarks and the demo: node server.ts PI_AGENT_DIR
//
// It points that Pi at itself as the provider `scripted`, prints its port, and appends each request to
// requests.jsonl there, and each that was given up to abandoned.jsonl. While a file count-cache is there too, usage
// tells what a prompt cache would have held. It ends with its standard input, whose lines are commands:
//
//   release KEY     let the replies that stall on KEY go
//   next SCRIPT     use this script (a JSON string) for the next request, whatever its prompt

import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { zstdDecompressSync } from "node:zlib";
import { WebSocketServer } from "ws";
import { apiAt } from "./apis.ts";
import { PromptCache } from "./cache.ts";
import { refusalOf } from "./rules.ts";
import { replyTo } from "./script.ts";

// An import would also load Node's HTTP client, which takes a third of this server's start.
const { createServer } = process.getBuiltinModule("node:http");

const agentDir = process.argv[2] ?? ".";
const gates = new Map<string, PromiseWithResolvers<void>>();
const counts = new Map<string, number>();
const overrides: string[] = [];
const cache = new PromptCache();
let requests = 0;

function gate(key: string): PromiseWithResolvers<void> {
  const found = gates.get(key) ?? Promise.withResolvers<void>();
  gates.set(key, found);
  return found;
}

/** Counts this request too. */
function countOf(key: string): number {
  counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts.get(key) ?? 0;
}

class Refusal extends Error {
  status: number;
  headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    [this.status, this.headers] = [status, headers];
  }
}

async function* eventsFor(request: IncomingMessage, raw: string): AsyncGenerator<{ type?: string }> {
  const api = apiAt(request.url ?? "");
  if (!api) throw new Refusal(404, "no such API");
  const body = JSON.parse(raw);
  const repliesFile = join(agentDir, "replies.json");
  const replies = existsSync(repliesFile) ? JSON.parse(readFileSync(repliesFile, "utf8")) : {};
  const harness = request.headers["x-claude-code-session-id"]
    ? "claude"
    : request.headers.originator
      ? "codex"
      : "pi";
  const reply = replyTo(api.turns(body), overrides.shift(), replies, harness);
  const id = `reply${++requests}`;
  const record = { path: request.url ?? "", headers: request.headers, stall: reply.stall, body };
  appendFileSync(join(agentDir, "requests.jsonl"), `${JSON.stringify(record)}\n`);
  const refusal = refusalOf(record);
  if (refusal) throw new Refusal(400, refusal);
  if (reply.stall) await gate(reply.stall).promise;
  if (reply.hang && countOf(`hang ${reply.prompt}`) <= reply.hang) await gate("never").promise;
  if (reply.failure && countOf(JSON.stringify(reply.failure)) <= reply.failure.times)
    throw new Refusal(reply.failure.status, reply.failure.text, reply.headers);
  const counted = existsSync(join(agentDir, "count-cache")) ? cache.read(body) : undefined;
  const usage = {
    input: reply.inputTokens ?? counted?.total ?? Math.ceil(raw.length / 4),
    cached: counted?.cached ?? 0,
    output: Math.ceil(reply.text.length / 4),
  };
  appendFileSync(join(agentDir, "billed.jsonl"), `${JSON.stringify(usage)}\n`);
  for (const event of api.events(reply, usage, id, body.model)) {
    if (reply.pause) await setTimeout(reply.pause);
    yield event;
  }
}

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const bytes = await buffer(request);
  const raw = (request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes).toString();
  response.on(
    "close",
    () => response.writableEnded || appendFileSync(join(agentDir, "abandoned.jsonl"), "{}\n"),
  );
  try {
    for await (const event of eventsFor(request, raw)) {
      if (!response.headersSent)
        response.writeHead(200, { "content-type": "text/event-stream", "request-id": `reply${requests}` });
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    response.writeHead(error.status, { "content-type": "application/json", ...error.headers });
    // One word in snake case is the error's type too, by which a program may tell a plan's limit.
    const type = /^[a-z]+(_[a-z]+)+$/.test(error.message) ? error.message : "scripted";
    response.end(JSON.stringify({ type: "error", error: { type, message: error.message } }));
  }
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
// Codex's transport.
new WebSocketServer({ server }).on("connection", (socket, request) => {
  socket.on("error", () => {});
  socket.on("message", async (raw) => {
    for await (const event of eventsFor(request, raw.toString())) socket.send(JSON.stringify(event));
  });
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
