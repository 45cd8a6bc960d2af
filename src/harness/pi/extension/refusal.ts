// Ends a Pi that pix has started, before it has a host or has sent anything, if it differs from the one before it.

import { writeFileSync, writeSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { endpointOf } from "./endpoint.ts";
import type { Carried } from "./frames.ts";

export function requireCarried(carried: Carried, ctx: ExtensionContext): void {
  const refusal = whyNotCarried(carried, ctx);
  if (!refusal) return;
  try {
    if (carried.refusal_file) writeFileSync(carried.refusal_file, `${refusal}\n`, { mode: 0o600 });
    else writeSync(2, `${refusal}\n`);
  } finally {
    process.exit(1);
  }
}

function whyNotCarried(
  { endpoint: earlier, needs_trust }: Carried,
  ctx: ExtensionContext,
): string | undefined {
  if (needs_trust && !ctx.isProjectTrusted())
    return `it would run without its project's guards, because Pi does not trust ${ctx.cwd}\nStart Pi there, and trust it.`;
  const now = endpointOf(ctx.model);
  if (!earlier || now?.of !== earlier.of || now.digest === earlier.digest) return undefined;
  const other = now.shown === earlier.shown ? "another address there" : now.shown;
  return (
    `the conversation has gone to ${earlier.shown}, and from here it would go to ${other}\n` +
    "Try again with the variables and settings that it had. To move it, open it yourself with `pix resume`."
  );
}
