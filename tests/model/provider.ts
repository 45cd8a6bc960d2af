// What real providers do besides answering: refuse bad requests, and keep a prompt cache.

type Json = Record<string, unknown>;

const MOST_MARKERS = 4;
const BYTES_PER_TOKEN = 4;

function objects(value: unknown): Json[] {
  return Array.isArray(value) ? value : [];
}

/** Tools, the system prompt, then each block of each message. */
function blocksOf(body: Json): Json[] {
  const messages = objects(body.messages ?? body.input);
  const split = (message: Json) => (Array.isArray(message.content) ? message.content : [message]);
  return [...objects(body.tools), ...objects(body.system), ...messages.flatMap(split)];
}

function unansweredCall(body: Json): unknown {
  const all = [...objects(body.messages ?? body.input), ...blocksOf(body)];
  const answered = new Set(
    all.map(
      (one) => one.tool_use_id ?? one.tool_call_id ?? (one.type === "function_call_output" && one.call_id),
    ),
  );
  const calls = all.flatMap((one) => {
    if (one.type === "tool_use" || one.type === "function_call") return [one.call_id ?? one.id];
    return objects(one.tool_calls).map((call) => call.id);
  });
  return calls.find((id) => !answered.has(id));
}

export function refusalOf(body: Json): string | undefined {
  if (blocksOf(body).filter((block) => block.cache_control).length > MOST_MARKERS) {
    return `at most ${MOST_MARKERS} blocks may have cache_control`;
  }
  const budget = (body.thinking as { budget_tokens?: number } | undefined)?.budget_tokens;
  if (budget !== undefined && Number(body.max_tokens) <= budget) {
    return "max_tokens must be greater than thinking.budget_tokens";
  }
  const call = unansweredCall(body);
  return call ? `the tool call ${call} has no result` : undefined;
}

export class PromptCache {
  private readonly prompts: string[][] = [];

  /** The request's tokens, and those of the longest prefix that an earlier one had. */
  read(body: Json): { total: number; cached: number } {
    const prompt = [
      JSON.stringify(body.model),
      ...blocksOf(body).map(({ cache_control: _, ...block }) => JSON.stringify(block)),
    ];
    const shared = (earlier: string[]) =>
      [...prompt, undefined].findIndex((block, at) => !block || block !== earlier[at]);
    const longest = Math.max(0, ...this.prompts.map(shared));
    this.prompts.push(prompt);
    this.prompts.splice(0, this.prompts.length - 20);
    const tokens = (blocks: string[]) =>
      Math.ceil(blocks.reduce((sum, block) => sum + block.length, 0) / BYTES_PER_TOKEN);
    return { total: tokens(prompt), cached: tokens(prompt.slice(0, longest)) };
  }
}
