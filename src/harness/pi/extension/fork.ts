// Makes each request of a forked session its parent's captured one, with the fork's own turns spliced on.

import type { Api, Message, Model } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { Place } from "./capture.ts";
import { describe } from "./protocol.ts";

export interface Inheritance {
  /** The result that a tool call gets which was still running in the parent. */
  note: string;
  capture?: { model: string; session: string; covers: { role: string; timestamp: number } } | null;
}

/** Without this, Pi tells the model "No result provided". */
function withNotes(messages: Message[], text: string): Message[] {
  const answered = new Set(
    messages.flatMap((message) => (message.role === "toolResult" ? message.toolCallId : [])),
  );
  return messages.flatMap((message): Message[] => {
    if (message.role !== "assistant" || message.stopReason !== "toolUse") return [message];
    const pending = message.content.flatMap((block) =>
      block.type === "toolCall" && !answered.has(block.id) ? block : [],
    );
    const results = pending.map(({ id, name }): Message => {
      const content = [{ type: "text" as const, text }];
      return { role: "toolResult", toolCallId: id, toolName: name, content, isError: false, timestamp: 0 };
    });
    return [message, ...results];
  });
}

/** Pi's wording of some messages, from a request that is never sent. */
async function wording({ session }: Place, model: Model<Api>, messages: Message[]): Promise<object> {
  let body: unknown;
  const onPayload = (payload: unknown) => {
    body = payload;
    throw new Error("not to be sent");
  };
  const { thinkingLevel, tools } = session?.agent.state ?? {};
  const options = { onPayload, reasoning: thinkingLevel === "off" ? undefined : thinkingLevel };
  const reply = await session?.modelRuntime.streamSimple(model, { tools, messages }, options).result();
  if (!body) throw new Error(reply?.errorMessage);
  return body as object;
}

export function inherit({ note, capture: inherited }: Inheritance, place: Place): void {
  const { session, capture, link } = place;
  if (!session || !capture) throw new Error("this version of Pi does not show its requests");
  const { agent } = session;
  const convert = agent.convertToLlm;
  let conversation: Message[] = [];
  agent.convertToLlm = async (messages) => {
    conversation = withNotes(await convert(messages), note);
    return conversation;
  };
  if (!inherited) return;
  const { covers } = inherited;
  const isBoundary = ({ role, timestamp }: Message) => role === covers.role && timestamp === covers.timestamp;
  if (!convertToLlm(session.messages).some(isBoundary))
    throw new Error("its parent has moved on since it was forked");
  // A gateway picks the host, and so the cache, by this. Pi keeps threads and sockets apart by process.
  agent.sessionId = inherited.session;

  capture.rewrite = async (whole, model, finish) => {
    try {
      const boundary = conversation.findLastIndex(isBoundary);
      if (`${model.provider}/${model.id}` !== inherited.model) throw new Error("the model has changed");
      if (boundary < 0) throw new Error("the conversation was compacted or rewound");
      const tail = conversation.slice(boundary + 1).filter((message) => message.role !== "system");
      const { messages, input } = (await wording(place, model, tail)) as Record<string, unknown>;
      const own = JSON.stringify(await finish({ ...(whole as object), messages, input }));
      return JSON.parse(await link.callWhileAlive<string>("splice_fork", own));
    } catch (error) {
      capture.rewrite = undefined;
      link.notify("fork_ended", describe(error));
      return finish(whole);
    }
  };
}
