// Where this session's requests go. The half for the other harnesses is ../../endpoint.rs.

import { createHash } from "node:crypto";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Endpoint } from "./frames.ts";

/** These providers take part of their address from the environment. */
const ADDRESS_VARIABLES: Record<string, string[]> = {
  azure: ["AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME"],
  bedrock: ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"],
  vertex: ["GOOGLE_CLOUD_PROJECT"],
  cloudflare: ["CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"],
};

export function endpointOf(model: ExtensionContext["model"]): Endpoint | undefined {
  if (!model) return undefined;
  const variables = Object.entries(ADDRESS_VARIABLES)
    .filter(([word]) => `${model.provider} ${model.api}`.includes(word))
    .flatMap(([, names]) => names.map((name) => process.env[name] ?? ""));
  const parts = [...variables, model.baseUrl ?? ""].map((part) => part.replace(/\/+$/, ""));
  return {
    of: `${model.provider}/${model.id}`,
    shown: parts.map((part) => URL.parse(part)?.host).find(Boolean) ?? model.provider,
    digest: createHash("sha256").update(parts.join("\n")).digest("hex").slice(0, 16),
  };
}
