// Decides what the scripted model replies. A prompt's lines that start with @ are its script:
//
//   @tool NAME JSON         call a tool; the following lines apply to the reply after its result
//                           In OpenAI Responses, NAME may be GROUP.NAME, and a JSON string is free text
//   @say TEXT               answer with this (\n breaks the line)
//   @stall KEY              hold the reply until KEY is released
//   @fail STATUS N TEXT     refuse the first N requests with this HTTP status
//   @header NAME VALUE      send this header with the refusal; +N as the value is the Unix time in N seconds
//   @hang N                 never answer the first N requests
//   @again                  begin this script again when pix says that the work was cut off
//   @tokens N               report N input tokens
//   @stream N               answer with N words, each a delta of its own (OpenAI Completions)
//   @pause MS               wait this long before each event
//   @cut                    stop at the output limit (OpenAI Completions)
//
// Without a script it answers "echo: <prompt>", and after a tool "result: <its output>".

export interface Turn {
  role: "user" | "assistant" | "tool";
  text: string;
}

/** Scripts for prompts in plain words, by how those begin. There may be one for each harness, whose tools differ. */
export type Replies = Record<string, string[] | Record<string, string[]>>;

export interface Reply {
  text: string;
  tool?: { name: string; json: string };
  stall?: string;
  hang?: number;
  headers?: Record<string, string>;
  /** The prompt whose script it follows. */
  prompt?: string;
  failure?: { status: number; times: number; text: string };
  inputTokens?: number;
  deltas?: string[];
  isCut?: boolean;
  pause?: number;
}

const ECHO_CHARACTERS = 300;

/** Claude Code and Codex add text of their own in the user's name. */
const INJECTED = /^\s*<(system-reminder|environment_context)>/;
/** Claude Code wraps a message from another session, and pix ends it with a receipt. */
const FROM_PEER = /Another Claude session sent a message[^\n]*\n(.*?)\n\n<pix_message /s;

/** What pix says to a delegate then, and what the harnesses add. */
const CUT_OFF = /^Your work was cut off|^\s*<turn_aborted>|^\[Request interrupted/;

export function replyTo(all: Turn[], override?: string, replies: Replies = {}, harness = "pi"): Reply {
  const turns = all
    .map((turn) => ({ ...turn, text: (turn.role === "user" && FROM_PEER.exec(turn.text)?.[1]) || turn.text }))
    .filter((turn) => turn.role !== "user" || !INJECTED.test(turn.text));
  const isPrompt = (turn: Turn) => turn.role === "user";
  const isRepeated = turns.some((turn) => isPrompt(turn) && turn.text.includes("@again"));
  const promptAt = turns.findLastIndex((turn) => isPrompt(turn) && !(isRepeated && CUT_OFF.test(turn.text)));
  const prompt = turns[promptAt]?.text ?? "";
  const last = turns.at(-1);
  const fallback =
    last?.role === "tool" ? `result: ${last.text}` : `echo: ${prompt.slice(0, ECHO_CHARACTERS)}`;
  const scripts = Object.entries(replies).find(([opening]) => prompt.startsWith(opening))?.[1];
  const known = (Array.isArray(scripts) ? scripts : scripts?.[harness])?.join("\n");
  const script = override ?? (prompt.trimStart().startsWith("@") ? prompt : (known ?? ""));
  const sincePrompt = override ? [] : turns.slice(turns.findLastIndex(isPrompt));
  let repliesBefore = sincePrompt.filter((turn) => turn.role === "assistant").length;
  let reply: Reply = { text: fallback.toWellFormed() };
  for (const line of script.split("\n")) {
    const [, directive, first = "", rest = ""] = /^@(\w+) ?(\S*) ?(.*)$/.exec(line.trim()) ?? [];
    if (directive === "say") reply.text = `${first} ${rest}`.trim().replaceAll("\\n", "\n");
    else if (directive === "stall") reply.stall = first;
    else if (directive === "hang") reply.hang = Number(first);
    else if (directive === "header")
      reply.headers = {
        ...reply.headers,
        [first]: rest.startsWith("+") ? String(Math.ceil(Date.now() / 1000) + Number(rest)) : rest,
      };
    else if (directive === "tokens") reply.inputTokens = Number(first);
    else if (directive === "pause") reply.pause = Number(first);
    else if (directive === "cut") reply.isCut = true;
    else if (directive === "stream")
      reply.deltas = Array.from(
        { length: Number(first) },
        (_, at) => `word${at}${at % 12 === 11 ? "\n\n" : " "}`,
      );
    else if (directive === "fail") {
      const [times = "", ...words] = rest.split(" ");
      reply.failure = { status: Number(first), times: Number(times), text: words.join(" ") };
    } else if (directive === "tool") {
      if (repliesBefore-- === 0)
        return { ...reply, prompt, text: "Let me look.", tool: { name: first, json: rest || "{}" } };
      reply = { text: fallback };
    }
  }
  return { ...reply, prompt };
}
