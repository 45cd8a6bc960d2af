// For `pix doctor`: tries what the bridge needs from this Pi beyond its documented API, prints what is missing, and exits.

import { writeSync } from "node:fs";
import {
  AgentSessionRuntime,
  DefaultPackageManager,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  parseArgs,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { findAgentSession } from "./agent-session.ts";
import { piCommand } from "./installed.ts";

const PROBE_TEXT = "pix doctor";

export function probe(pi: ExtensionAPI): void {
  // Outside its terminal, Pi does not start without a model. This one is never called.
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = {
    id: "none",
    name: "none",
    reasoning: false,
    input: [],
    cost,
    contextWindow: 1,
    maxTokens: 1,
  };
  pi.registerProvider("pix-probe", {
    baseUrl: "none:",
    apiKey: "none",
    api: "openai-completions",
    models: [model],
  });
  let hasHeardInput = false;
  pi.on("input", () => {
    hasHeardInput = true;
    return { action: "handled" };
  });
  pi.on("session_start", async (_event, ctx) => {
    const session = findAgentSession(ctx);
    let disposition: string | undefined;
    const preflightResult = (result: string) => {
      disposition = result;
    };
    // The input hook above swallows the prompt, so no model is called.
    await session?.prompt(PROBE_TEXT, { source: "extension", preflightResult }).catch(() => {});
    const works: Record<string, boolean> = {
      "delivering messages": hasHeardInput && disposition === "handled",
      "`pix rpc` and `pix prompt`": hasMethods(
        session,
        "waitForIdle",
        "steer",
        "followUp",
        "extensionRunner.onError",
      ),
      "replayed side calls": hasMethods(
        session,
        "agent.onPayload",
        "agent.subscribe",
        "modelRuntime.streamSimple",
      ),
      budgets: hasMethods(session, "agent.transformContext"),
      "hiding text from side calls": hasMethods(
        session,
        "extensionRunner.emitContext",
        "extensionRunner.emitBeforeProviderRequest",
      ),
      "keeping mail when Pi leaves a session": hasMethods(
        AgentSessionRuntime?.prototype,
        "dispose",
        "teardownCurrent",
      ),
      "passing guards and tool limits on to delegates and woken sessions":
        piCommand().length > 0 &&
        parseArgs(["--no-tools"]).resumeFlags?.[0] === "--no-tools" &&
        hasMethods(
          session,
          "getToolDefinition",
          "resourceLoader.getExtensions",
          "extensionRunner.getCommand",
        ),
      "keeping a delegate in its worktree": hasMethods(
        session,
        "extensionRunner.emitToolCall",
        "extensionRunner.emitToolResult",
      ),
      "keeping escape sequences off Pi's screen": hasMethods(pi, "registerMarkdownTransformer"),
    };
    const missing = Object.keys(works).filter((feature) => !works[feature]);
    writeSync(1, `\n${JSON.stringify({ missing, loads_bridge: await loadsBridge(ctx) })}\n`);
    process.exit(0);
  });
}

function hasMethods(owner: unknown, ...paths: string[]): boolean {
  const member = (parent: unknown, name: string) => (parent as Record<string, unknown> | undefined)?.[name];
  return paths.every((path) => typeof path.split(".").reduce(member, owner) === "function");
}

/** Pi's settings can switch an extension off. */
async function loadsBridge({ cwd }: ExtensionContext): Promise<boolean> {
  const agentDir = getAgentDir();
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: false });
  const { extensions } = await new DefaultPackageManager({ cwd, agentDir, settingsManager }).resolve(
    async () => "skip",
  );
  return extensions.some(({ path, enabled }) => enabled && path.endsWith("/extensions/pix/index.ts"));
}
