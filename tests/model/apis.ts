// The three provider APIs: how each one words a conversation, and streams a reply.

import type { Reply, Turn } from "./script.ts";

type Content = string | Block[] | null | undefined;

interface Block {
  type?: string;
  role?: string;
  text?: string;
  content?: Content;
  output?: Content;
  encrypted_content?: string;
}

export interface Body {
  model: string;
  messages?: Block[];
  input?: Block[];
}

export interface Usage {
  /** With `cached`. */
  input: number;
  cached: number;
  output: number;
}

type Event = { type?: string } & Record<string, unknown>;

export interface Api {
  turns(body: Body): Turn[];
  events(reply: Reply, usage: Usage, id: string, model: string): Event[];
}

function textOf(content: Content): string {
  return typeof content === "string"
    ? content
    : (content ?? []).flatMap((block) => block.text ?? []).join("\n");
}

function turnOf({ role, content }: Block): Turn[] {
  return role === "user" || role === "assistant" || role === "tool" ? [{ role, text: textOf(content) }] : [];
}

const completions: Api = {
  turns: (body) => (body.messages ?? []).flatMap(turnOf),
  events({ text, tool, deltas = [text], isCut }, usage, id) {
    const chunk = (delta: object, finish: string | null = null) => ({
      id,
      choices: [{ index: 0, delta, finish_reason: finish }],
    });
    const call = tool && {
      index: 0,
      id,
      type: "function",
      function: { name: tool.name, arguments: tool.json },
    };
    return [
      ...deltas.map((content) => chunk({ role: "assistant", content })),
      ...(call ? [chunk({ tool_calls: [call] })] : []),
      chunk({}, call ? "tool_calls" : isCut ? "length" : "stop"),
      {
        id,
        choices: [],
        usage: {
          prompt_tokens: usage.input,
          completion_tokens: usage.output,
          prompt_tokens_details: { cached_tokens: usage.cached },
        },
      },
    ];
  },
};

/** `GROUP.NAME` is a tool in a namespace. One whose argument is a JSON string takes free text. */
function responsesCall(
  { name: whole, json }: NonNullable<Reply["tool"]>,
  id: string,
): Record<string, unknown> {
  const [name, namespace] = whole.split(".").toReversed();
  const call = { id: `fc_${id}`, call_id: id, name, namespace };
  return json.startsWith('"')
    ? { type: "custom_tool_call", ...call, input: JSON.parse(json) }
    : { type: "function_call", ...call, arguments: json };
}

function responsesTurn(item: Block): Turn[] {
  if (item.type?.endsWith("_call_output")) return [{ role: "tool", text: textOf(item.output) }];
  // This is how one of Codex's subagents gets its task.
  const task = Array.isArray(item.content) && item.content.at(-1)?.encrypted_content;
  return task ? [{ role: "user", text: task }] : turnOf(item);
}

const responses: Api = {
  turns: (body) => (body.input ?? []).flatMap(responsesTurn),
  events({ text, tool }, usage, id) {
    const content = [{ type: "output_text", text, annotations: [] }];
    const message = { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content };
    const call = tool && responsesCall(tool, id);
    const tokens = {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
      total_tokens: usage.input + usage.output,
    };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.added", output_index: 0, item: { ...message, content: [] } },
      { type: "response.output_text.delta", output_index: 0, content_index: 0, delta: text },
      { type: "response.output_item.done", output_index: 0, item: message },
      ...(call
        ? [
            { type: "response.output_item.added", output_index: 1, item: { ...call, arguments: "" } },
            { type: "response.function_call_arguments.delta", output_index: 1, delta: call.arguments },
            { type: "response.output_item.done", output_index: 1, item: call },
          ]
        : []),
      { type: "response.completed", response: { id, status: "completed", usage: tokens } },
    ];
  },
};

const anthropic: Api = {
  turns: (body) =>
    (body.messages ?? []).flatMap((message) => {
      if (message.role !== "user" || !Array.isArray(message.content)) return turnOf(message);
      return message.content.map((block): Turn => {
        return block.type === "tool_result"
          ? { role: "tool", text: textOf(block.content) }
          : { role: "user", text: block.text ?? "" };
      });
    }),
  events({ text, tool }, usage, id, model) {
    const block = (index: number, start: object, delta: object) => [
      { type: "content_block_start", index, content_block: start },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ];
    const opening = {
      id,
      model,
      role: "assistant",
      content: [],
      usage: {
        input_tokens: usage.input - usage.cached,
        cache_read_input_tokens: usage.cached,
        output_tokens: 0,
      },
    };
    const call = tool && { type: "tool_use", id, name: tool.name, input: {} };
    // In its default mode, Claude Code has the server check each call, and asks a person if no verdict comes.
    const verdicts = call ? { [id]: { type: "evaluated", outcome: "not_flagged" } } : {};
    const checked = [{ type: "dangerous_tool_use", status: { type: "available", tool_uses: verdicts } }];
    return [
      { type: "message_start", message: opening },
      ...block(0, { type: "text", text: "" }, { type: "text_delta", text }),
      ...(call ? block(1, call, { type: "input_json_delta", partial_json: tool.json }) : []),
      {
        type: "message_delta",
        delta: { stop_reason: call ? "tool_use" : "end_turn", safeguard_results: checked },
        usage: { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ];
  },
};

export function apiAt(path: string): Api | undefined {
  if (path.includes("/chat/completions")) return completions;
  if (path.includes("/responses")) return responses;
  return path.includes("/messages") ? anthropic : undefined;
}
