// How this Pi was started, and so what a session that pix starts in its name may do.

import { existsSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import {
  type AgentSession,
  type Args,
  type ExtensionAPI,
  type ExtensionContext,
  parseArgs,
} from "@earendil-works/pi-coding-agent";
import type { ModelFacts, Start } from "./frames.ts";

/** Pi offers these unless it is told otherwise. Its other built-in tools are off until someone asks for them. */
const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];
const TAKES_PATH = /^(-e|--extension|--skill|--prompt-template|--theme|--(append-)?system-prompt)$/;
/** The session-control extension's flags that send one message at the start. */
const SENDS_MESSAGE = /^(control-session$|send-session-)/;

/** Where Pi is part of another program, the command line is that program's. */
function ownArgs(): Args {
  return parseArgs(/^pi(-rpc)?$/.test(process.title) ? process.argv.slice(2) : []);
}

function extensionFlags(): [name: string, value: string | boolean][] {
  return [...ownArgs().unknownFlags].filter(([name]) => !SENDS_MESSAGE.test(name));
}

export function describeStart(): Start {
  const { resumeFlags = [] } = ownArgs();
  const withFullPaths = resumeFlags.map((word, at) =>
    TAKES_PATH.test(resumeFlags[at - 1] ?? "") && existsSync(word) ? resolve(word) : word,
  );
  const named = (isSwitch: boolean) =>
    extensionFlags().flatMap(([name, value]) => ((value === true) === isSwitch ? `--${name}` : []));
  return { flags: [...withFullPaths, ...named(true)], withheld: named(false) };
}

/** What decides its tier. */
export function describeModel(model: ExtensionContext["model"]): ModelFacts {
  if (!model) return { name: "" };
  const { provider, id, contextWindow, cost } = model;
  return {
    name: `${provider}/${id}`,
    context_window: contextWindow || undefined,
    output_price: cost?.output,
  };
}

/** For a Pi that starts while this one runs. Nothing is stored, so it gets the extensions' values too. */
export function flagsToPassOn(): string[] {
  const valued = extensionFlags().flatMap(([name, value]) => (value === true ? [] : `--${name}=${value}`));
  return [...describeStart().flags, ...valued];
}

/** What a delegate takes over. The Rust half is `Parent` in ../inheritance.rs. */
export function describeParent(pi: ExtensionAPI, ctx: ExtensionContext, session?: AgentSession): object {
  const ofProject = join(ctx.cwd, ".pi") + sep;
  const extensions = session?.extensionRunner.getExtensionPaths() ?? [];
  return {
    flags: flagsToPassOn(),
    taken_tools: takenTools(pi, session),
    guards: guardsOf(session),
    cwd: ctx.cwd,
    project_extensions: extensions.filter((path) => path.startsWith(ofProject)),
  };
}

/** The user's extensions that can block a tool call or change its result. pix's own is the one with the `pix` command. */
function guardsOf(session: AgentSession | undefined): string[] | undefined {
  return session?.resourceLoader
    .getExtensions()
    .extensions.filter(
      ({ handlers, commands }) =>
        (handlers.has("tool_call") || handlers.has("tool_result")) && !commands.has("pix"),
    )
    .map(({ path }) => path)
    .filter((path) => !path.startsWith("builtin:"));
}

/** Those that would be offered to the model, had not a flag, a setting or an extension switched them off. */
function takenTools(pi: ExtensionAPI, session: AgentSession | undefined): string[] {
  const [active, { noBuiltinTools }] = [pi.getActiveTools(), ownArgs()];
  const usual = pi.getAllTools().filter(({ name, exposure = "direct", sourceInfo }) => {
    if (exposure !== "direct" && exposure !== "model-only") return false;
    if (sourceInfo.source === "builtin") return noBuiltinTools || DEFAULT_TOOLS.includes(name);
    return session?.getToolDefinition(name)?.defaultActive !== false;
  });
  return usual.map(({ name }) => name).filter((name) => !active.includes(name));
}
