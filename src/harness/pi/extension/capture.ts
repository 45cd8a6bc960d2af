// A reference to the session's last request, as it went out. It is copied only when a replay needs it.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Hiding } from "./hiding.ts";
import type { HostLink } from "./link.ts";

/** What a model call beside the conversation needs. */
export interface Place {
  pi: ExtensionAPI;
  ctx: ExtensionContext;
  session: AgentSession | undefined;
  capture: Capture | undefined;
  link: HostLink;
  hiding: Hiding;
}

export interface Request {
  model: Model<Api>;
  payload: unknown;
  thinking: AgentSession["thinkingLevel"];
  /** The last message that it carries. */
  covers: AgentMessage | undefined;
  /** Only one that closes the exchange: no error, and no tool call that lacks its result. */
  reply?: AssistantMessage;
}

type Finish = (payload: unknown) => Promise<unknown>;

export class Capture {
  last: Request | undefined;
  /** Set in a fork. It returns the request to send, and calls `finish` for other extensions' edits. */
  rewrite: ((payload: unknown, model: Model<Api>, finish: Finish) => Promise<unknown>) | undefined;

  constructor(session: AgentSession) {
    const { agent } = session;
    const edit = agent.onPayload;
    // Pi also sends requests that only keep the cache warm, with no room for an answer.
    let isAwaited = false;
    agent.onPayload = async (built, model) => {
      const finish: Finish = async (payload) => (await edit?.(payload, model)) ?? payload;
      const payload = await (this.rewrite ? this.rewrite(built, model, finish) : finish(built));
      if (!isAwaited) return payload;
      const covers = session.messages.findLast((message) => message.role !== "system");
      this.last = { model, payload, covers, thinking: session.thinkingLevel };
      return payload;
    };
    agent.subscribe((event) => {
      if (event.type === "turn_start") isAwaited = true;
      if (!("message" in event) || event.message.role !== "assistant") return;
      if (event.type === "message_start") isAwaited = false;
      if (event.type === "message_end" && this.last) this.last.reply = closesExchange(event.message);
    });
  }

  /** After these, the request no longer stands for the conversation. */
  listen(pi: ExtensionAPI): void {
    for (const change of ["model_select", "session_compact", "session_tree"] as const) {
      pi.on(change as "session_tree", () => {
        this.last = undefined;
      });
    }
  }
}

function closesExchange(reply: AssistantMessage): AssistantMessage | undefined {
  const hasFailed = reply.stopReason === "error" || reply.stopReason === "aborted";
  return hasFailed || reply.content.some((block) => block.type === "toolCall") ? undefined : reply;
}
