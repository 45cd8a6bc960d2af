// Decides what the scripted model replies. A prompt's lines that start with @ are its script:
//
//   @tool NAME JSON         call a tool; the following lines apply to the reply after its result
//   @say TEXT               answer with this (\n breaks the line)
//   @stall KEY              hold the reply until KEY is released
//   @fail STATUS N TEXT     refuse the first N requests with this HTTP status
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

export interface Reply {
  text: string;
  tool?: { name: string; json: string };
  stall?: string;
  failure?: { status: number; times: number; text: string };
  inputTokens?: number;
  deltas?: string[];
  isCut?: boolean;
  pause?: number;
}

const ECHO_CHARACTERS = 300;

export function replyTo(turns: Turn[], override?: string): Reply {
  const promptAt = turns.findLastIndex((turn) => turn.role === "user");
  const prompt = turns[promptAt]?.text ?? "";
  const last = turns.at(-1);
  const fallback =
    last?.role === "tool" ? `result: ${last.text}` : `echo: ${prompt.slice(0, ECHO_CHARACTERS)}`;
  const script = override ?? (prompt.trimStart().startsWith("@") ? prompt : "");
  let repliesBefore = override ? 0 : turns.slice(promptAt).filter((turn) => turn.role === "assistant").length;
  let reply: Reply = { text: fallback.toWellFormed() };
  for (const line of script.split("\n")) {
    const [, directive, first = "", rest = ""] = /^@(\w+) ?(\S*) ?(.*)$/.exec(line.trim()) ?? [];
    if (directive === "say") reply.text = `${first} ${rest}`.trim().replaceAll("\\n", "\n");
    else if (directive === "stall") reply.stall = first;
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
        return { ...reply, text: "Let me look.", tool: { name: first, json: rest || "{}" } };
      reply = { text: fallback };
    }
  }
  return reply;
}
