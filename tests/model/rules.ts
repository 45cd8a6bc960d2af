// The providers' rules on order, roles, cache markers and caps. A request that breaks one gets a 400.

import { blocksOf, type Json, objects } from "./cache.ts";

const MOST_MARKERS = 4;
const LEAST_THINKING_BUDGET = 1024;
const LEAST_OUTPUT_TOKENS = 16;

export interface Request {
  path: string;
  headers: Record<string, unknown>;
  body: Json;
}

/** Yields the reason for each rule that is broken. */
type Rules = (request: Request) => Generator<string>;

function repeated(values: unknown[]): unknown {
  const seen = new Set();
  return values.find((value) => value !== undefined && seen.size === seen.add(value).size);
}

const everywhere: Rules = function* ({ headers, body }) {
  const blocks = blocksOf(body);
  if (blocks.filter((block) => block.cache_control).length > MOST_MARKERS)
    yield `at most ${MOST_MARKERS} blocks may have cache_control`;
  const tool = repeated(objects(body.tools).map((tool) => (tool.function as Json)?.name ?? tool.name));
  if (tool) yield `the tool ${tool} is declared twice`;
  const isImage = ({ type }: Json) => ["image", "image_url", "input_image"].includes(type as string);
  const inResults = blocks.flatMap((block) => objects(block.content ?? block.output));
  // Only Copilot gets the first of these headers.
  if (
    headers["openai-intent"] &&
    !headers["copilot-vision-request"] &&
    [...blocks, ...inResults].some(isImage)
  )
    yield "missing required Copilot-Vision-Request header for vision requests";
};

const anthropic: Rules = function* ({ headers, body }) {
  const budget = (body.thinking as { budget_tokens?: number } | undefined)?.budget_tokens;
  if (budget !== undefined && Number(body.max_tokens) <= budget)
    yield "max_tokens must be greater than thinking.budget_tokens";
  if (budget !== undefined && budget < LEAST_THINKING_BUDGET) yield "thinking.budget_tokens is too small";
  const messages = objects(body.messages);
  const idsOf = (message: Json | undefined, type: string) =>
    objects(message?.content).flatMap((block) =>
      block.type === type ? [block.tool_use_id ?? block.id] : [],
    );
  for (const [at, message] of messages.entries()) {
    const [before, after, blocks] = [messages[at - 1], messages[at + 1], objects(message.content)];
    const call = idsOf(message, "tool_use").find((id) => !idsOf(after, "tool_result").includes(id));
    if (call) yield `the tool call ${call} has no result in the next message`;
    const results = idsOf(message, "tool_result");
    if (results.some((id) => !idsOf(before, "tool_use").includes(id)))
      yield "a tool_result needs its tool_use in the message before";
    if (blocks.slice(0, results.length).some(({ type }) => type !== "tool_result"))
      yield "tool_result blocks must come first";
    if (blocks.some(({ type, text }) => type === "text" && !String(text).trim()))
      yield "a text block is empty";
    if (message.role !== "system") continue;
    if (before?.role === "assistant" || after?.role === "user")
      yield "a system message must follow a user's turn, and come before an assistant's or last";
    if (message.output_config && before?.output_config) yield "two effort messages in a row";
    if (
      blocks.some(({ type }) => type !== "text") &&
      !String(headers["anthropic-beta"]).includes("inline-tools")
    )
      yield "changes of tools need their beta header";
  }
  if (messages[0]?.role !== "user") yield "the first message must be a user's";
  if (messages.at(-1)?.role === "assistant")
    yield "the conversation must not end with an assistant's message";
};

const completions: Rules = function* ({ body }) {
  if (body.max_tokens && body.max_completion_tokens)
    yield "max_tokens and max_completion_tokens exclude each other";
  let awaited: unknown[] = [];
  for (const message of [...objects(body.messages), {}]) {
    if (message.role === "tool") {
      if (!awaited.includes(message.tool_call_id)) yield "a tool message must answer a call just before it";
      awaited = awaited.filter((id) => id !== message.tool_call_id);
    } else {
      if (awaited[0]) yield `the tool call ${awaited[0]} has no result`;
      awaited = objects(message.tool_calls).map(({ id }) => id);
    }
  }
};

const responses: Rules = function* ({ body }) {
  if (Number(body.max_output_tokens ?? Number.NaN) < LEAST_OUTPUT_TOKENS)
    yield "max_output_tokens is too small";
  const items = objects(body.input);
  const isEffort = (item: Json | undefined) => item?.type === "configuration_update";
  if (items.some((item, at) => isEffort(item) && isEffort(items[at + 1])))
    yield "two configuration_update items in a row";
  const id = repeated(items.map(({ id }) => id));
  if (id) yield `duplicate item with the id ${id}`;
  const callIds = (ending: string) =>
    items.flatMap(({ type, call_id }) => (String(type).endsWith(ending) ? [call_id] : []));
  const [calls, outputs] = [callIds("_call"), callIds("_output")];
  const unanswered = calls.find((call) => !outputs.includes(call));
  if (unanswered) yield `the tool call ${unanswered} has no result`;
  // Codex gives a goal as an output that has a name in place of a call's id.
  if (outputs.some((output) => output !== undefined && !calls.includes(output)))
    yield "a tool's output has no call";
};

export function refusalOf(request: Request): string | undefined {
  const { path, body } = request;
  // The provider has the earlier messages of such a request, and this server does not keep them.
  const isContinuation = body.previous_response_id ?? (body.thread as Json | undefined)?.previous_message_id;
  const own = path.includes("/chat/completions")
    ? completions
    : path.includes("/responses")
      ? responses
      : anthropic;
  return [...everywhere(request), ...(isContinuation ? [] : own(request))][0];
}
