// Whether pix can tell what this session spends, without which no budget can stop it.

import type { AgentSession, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionFacts } from "./frames.ts";

/** The part of Pi's runtime that holds models.json. */
interface WithModelsFile {
  config?: {
    getProvider?(
      id: string,
    ):
      | { models?: { id: string; cost?: object }[]; modelOverrides?: Record<string, { cost?: object }> }
      | undefined;
  };
}

export function describePricing(
  { model, sessionManager }: ExtensionContext,
  session: AgentSession | undefined,
): Pick<SessionFacts, "has_price" | "uncounted"> {
  if (!model) return {};
  const name = `${model.provider}/${model.id}`;
  if (!Object.values(model.cost ?? {}).some((price) => typeof price === "number" && price > 0)) {
    // Pi fills in zeros where models.json has no `cost`. Zeros that someone wrote are a price.
    const written = (session?.modelRuntime as WithModelsFile | undefined)?.config?.getProvider?.(
      model.provider,
    );
    const entry = written?.models?.find(({ id }) => id === model.id);
    if (!entry || entry.cost || written?.modelOverrides?.[model.id]?.cost) return { has_price: true };
    const advice =
      "Give it a `cost` in Pi's models.json, with zeros if it is free, and start or reload the session.";
    return { has_price: false, uncounted: `Pi has no price for ${name}. ${advice}` };
  }
  const last = sessionManager
    .getEntries()
    .findLast((entry) => entry.type === "message" && entry.message.role === "assistant");
  const reply = last?.type === "message" && last.message.role === "assistant" ? last.message : undefined;
  const isWhole = reply?.model === model.id && ["stop", "toolUse", "length"].includes(reply.stopReason);
  const uncounted = `the server of ${name} reports no usage. Use another model, or remove the budget.`;
  return { has_price: true, uncounted: isWhole && !reply.usage?.totalTokens ? uncounted : undefined };
}
