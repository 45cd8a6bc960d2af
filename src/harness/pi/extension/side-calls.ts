// Model calls beside the conversation. It is loaded for the first one.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Api, Context, Message, Model, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { buildSessionContext, convertToLlm } from "@earendil-works/pi-coding-agent";
import type { Place, Request } from "./capture.ts";
import { type Inheritance, inherit } from "./fork.ts";
import { behindStandIn, replyOf, withoutStandIn } from "./tail.ts";
import { sinceLastPrompt, textOf, tokensOf } from "./transcript.ts";

const MOST_NESTED_CONTEXTS = 16;
let contextsUnderway = 0;

interface Question {
  prompt: string;
  /** Earlier questions and their answers. */
  exchanges: { question: string; answer: string }[];
  maxTokens?: number | null;
  /** The time of the latest message that the model has to see. */
  through?: number | null;
  /** The plugin that asks from one of its handlers, whose `context` handler need not check its own question. */
  asker?: string | null;
  /** For a summary: `provider/id`, whether the user has named that model, and its system prompt. */
  model?: string;
  isNamed?: boolean;
  system?: string;
}

export function serve(method: string, params: unknown, place: Place, signal: AbortSignal): unknown {
  switch (method) {
    case "replay":
      return replay(params as Question, place, signal);
    case "rebuild":
      return rebuild(params as Question, place, signal);
    case "summarize":
      return summarize(params as Question, place, signal);
    case "inherit":
      return inherit(params as Inheritance, place);
    default:
      return describeCapture(place, params as boolean);
  }
}

function lastRequest({ capture }: Place): Request {
  if (!capture) throw new Error("this version of Pi does not show its requests");
  if (capture.last) return capture.last;
  throw new Error("the session has sent no request since it started, compacted, or changed model or branch");
}

function describeCapture(place: Place, withBody: boolean): object {
  const { model, payload, covers, thinking } = lastRequest(place);
  const [covered] = convertToLlm(covers ? [covers] : []);
  return {
    api: model.api,
    model: `${model.provider}/${model.id}`,
    thinking,
    session: place.session?.agent.sessionId,
    covers: covered && { role: covered.role, timestamp: covered.timestamp },
    body: withBody ? JSON.stringify(payload) : undefined,
  };
}

function exchange({ exchanges, prompt }: Question, model: Model<Api>): Message[] {
  const timestamp = Date.now();
  const asked = (text: string): Message => ({ role: "user", content: [{ type: "text", text }], timestamp });
  // Without an id Pi numbers a reply by its place in the tail, and OpenAI refuses an id that the capture has too.
  const idOf = (at: number) => (model.api.endsWith("responses") ? { textSignature: `msg_pix_${at}` } : {});
  const answered = (text: string, at: number) => replyOf(model, [{ type: "text", text, ...idOf(at) }]);
  return [
    ...exchanges.flatMap(({ question, answer }, at) => [asked(question), answered(answer, at)]),
    asked(prompt),
  ];
}

/** Pi words the tail as a request of its own, and the host splices that onto the capture. */
async function replay(question: Question, place: Place, signal: AbortSignal): Promise<object> {
  const { model, payload, covers, reply, thinking } = lastRequest(place);
  if ((question.through ?? 0) > ((reply ?? covers)?.timestamp ?? 0)) {
    throw new Error("the last request lacks some of the conversation");
  }
  const onPayload = async (tail: unknown) => {
    const bodies = {
      capture: JSON.stringify(payload),
      tail: withoutStandIn(await place.hiding.request(tail)),
    };
    return JSON.parse(
      await place.link.call<string>("splice", { api: model.api, ...bodies, limit: question.maxTokens }),
    );
  };
  const all = place.session?.messages ?? [];
  // The shell commands that a person has run with `!` since the captured request.
  const later =
    reply && !question.asker && place.ctx.isIdle()
      ? all.slice(all.findLastIndex(({ role }) => role === "assistant") + 1)
      : [];
  const shellRuns = later.filter(({ role }) => role === "bashExecution");
  const asked = exchange(question, model).map((message) => ({
    ...message,
    pixAsker: question.asker ?? undefined,
  }));
  const news = [...(reply ? [reply] : []), ...shellRuns, ...asked];
  const earlier = covers && all.includes(covers) ? all.slice(0, all.indexOf(covers) + 1) : all;
  const tail = convertToLlm(await withoutEndlessNesting(() => place.hiding.tail(earlier, news)));
  const messages = behindStandIn(earlier, tail, model);
  return call(place, model, { messages }, { ...asTheSession(place, thinking), signal, onPayload });
}

async function rebuild(question: Question, place: Place, signal: AbortSignal): Promise<object> {
  const { ctx, pi, session } = place;
  if (!ctx.model) throw new Error("the session has no model");
  const { messages } = buildSessionContext(ctx.sessionManager.getEntries(), ctx.sessionManager.getLeafId());
  const all = [...messages, ...exchange(question, ctx.model)];
  const shown = await withoutEndlessNesting(() => place.hiding.messages(all));
  const sent = await (session?.agent.convertToLlm ?? convertToLlm)(shown);
  const context = {
    systemPrompt: sent[0]?.role === "system" ? undefined : ctx.getSystemPrompt(),
    messages: sent,
  };
  const options = {
    ...asTheSession(place, pi.getThinkingLevel()),
    signal,
    maxTokens: question.maxTokens ?? undefined,
    onPayload: (payload: unknown) => place.hiding.request(payload),
  };
  return call(place, ctx.model, context, options);
}

/** A handler that makes a side call is asked again for that one. */
function withoutEndlessNesting(hide: () => Promise<AgentMessage[]>): Promise<AgentMessage[]> {
  if (contextsUnderway >= MOST_NESTED_CONTEXTS) throw new Error("a context handler keeps making side calls");
  contextsUnderway++;
  return hide().finally(() => contextsUnderway--);
}

/** A call that stands alone, and is given the exchange since the last prompt as text. */
async function summarize(question: Question, place: Place, signal: AbortSignal): Promise<object> {
  const { ctx, hiding, session } = place;
  const [provider = "", ...id] = (question.model ?? "").split("/");
  const model = ctx.modelRegistry.find(provider, id.join("/"));
  if (!model) throw new Error(`Pi has no model ${question.model}`);
  // One provider's models can each have an address of their own.
  if (!question.isNamed && model.baseUrl !== ctx.model?.baseUrl)
    throw new Error("it is on another server than the session's model");
  const shown = await withoutEndlessNesting(() => hiding.tail(session?.messages ?? [], sinceLastPrompt(ctx)));
  const quoted = shown.flatMap((message) => {
    const text = (message.role === "user" || message.role === "assistant") && textOf(message);
    return text ? `<${message.role}>\n${text}\n</${message.role}>\n` : [];
  });
  const messages = exchange({ prompt: `${quoted.join("")}\n${question.prompt}`, exchanges: [] }, model);
  const onPayload = (payload: unknown) => hiding.request(payload);
  return call(place, model, { systemPrompt: question.system, messages }, { signal, onPayload });
}

/** With the session's id, Pi sends its routing headers. Its Anthropic thread and Codex socket must stay untouched. */
function asTheSession({ ctx, session }: Place, thinking: Request["thinking"]): SimpleStreamOptions {
  const transformHeaders = (headers: Record<string, string | null>) =>
    session?.extensionRunner.emitBeforeProviderHeaders(headers) ?? headers;
  return {
    sessionId: session?.agent.sessionId ?? ctx.sessionManager.getSessionId(),
    disableContinuation: true,
    transport: "sse",
    reasoning: thinking === "off" ? undefined : thinking,
    ...{ transformHeaders },
  };
}

/** Its cost is added to the session's. Tool calls in the reply go nowhere. */
async function call(
  { pi, ctx }: Place,
  model: Model<Api>,
  context: Context,
  options: SimpleStreamOptions,
): Promise<object> {
  const reply = await ctx.modelRegistry.streamSimple(model, context, options).result();
  const { usage, stopReason } = reply;
  try {
    if (usage.totalTokens > 0)
      pi.appendUsage?.({ kind: "pix", provider: reply.provider, model: reply.model, usage });
  } catch {
    // The session has reloaded meanwhile. The answer is paid for, and still wanted.
  }
  return {
    // Not thrown, because a call that fails half way has a cost too.
    error:
      stopReason === "error" || stopReason === "aborted" ? (reply.errorMessage ?? stopReason) : undefined,
    text: textOf(reply),
    stop_reason: stopReason,
    // A router's model passes the call on to another.
    model: `${reply.provider}/${reply.model}`,
    tokens: tokensOf(usage),
    cost: usage.cost.total,
  };
}
