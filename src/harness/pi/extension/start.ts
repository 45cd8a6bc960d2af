// The flags that this Pi was started with, as a later start can be given them.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Args, type Extension, type ExtensionContext, parseArgs } from "@earendil-works/pi-coding-agent";
import type { Limits, ModelFacts } from "./frames.ts";

/** Pi offers these unless it is told otherwise. Its other built-in tools are off until someone asks for them. */
export const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];
const TAKES_PATH = /^(-e|--extension|--skill|--prompt-template|--theme|--(append-)?system-prompt)$/;
/** The session-control extension's flags that send one message at the start. */
const SENDS_MESSAGE = /^(control-session$|send-session-)/;
const SECRET_WORDS = /key|token|secret|pass|pw|pin\b|auth|cred|cookie/i;
/** Part of a mode's name, a pattern or a limit. A key has long stretches that mix cases, or letters and digits. */
const PLAIN_WORD = /^(.{1,4}|\d{5}|[A-Z]{1,16}|[A-Za-z][a-z]{1,15}([A-Z][a-z]{2,15}){0,2})$/;
const MOST_WORDS = 12;
/** An extension with one of these handlers can stop something, or hide text. */
const LIMITING_EVENTS = /^(tool_call|tool_result|user_bash|input|context|before_provider_request)/;

type Flags = Pick<Limits, "flags" | "secret_flags" | "withheld" | "left_out">;

/** Where Pi is part of another program, the command line is that program's. */
export function ownArgs(): Args {
  return parseArgs(/^pi(-rpc)?$/.test(process.title) ? process.argv.slice(2) : []);
}

/** `extensions` is undefined where Pi does not show them, and then any flag may be a guard's. */
export function describeFlags(extensions: Extension[] | undefined): Flags {
  const { resumeFlags = [], unknownFlags } = ownArgs();
  const found: Flags = { flags: [], secret_flags: [], withheld: [], left_out: [] };
  found.flags = resumeFlags.map((word, at) =>
    TAKES_PATH.test(resumeFlags[at - 1] ?? "") && existsSync(word) ? resolve(word) : word,
  );
  for (const [name, value] of [...unknownFlags].filter(([name]) => !SENDS_MESSAGE.test(name))) {
    const owner = extensions?.find(({ flags }) => flags.has(name));
    // A switch takes the prompt that follows it for its value.
    if (value === true || owner?.flags.get(name)?.type === "boolean") found.flags.push(`--${name}`);
    else if (isStorable(name, value)) found.flags.push(`--${name}=${fromAnyFolder(String(value))}`);
    else {
      found.secret_flags.push(`--${name}=${value}`);
      (!owner || mayLimit(owner) ? found.withheld : found.left_out).push(`--${name}`);
    }
  }
  return found;
}

function isStorable(name: string, value: string | boolean): boolean {
  const text = String(value);
  const words = text.match(/[\p{L}\d]+/gu) ?? [];
  const isPlain =
    words.length <= MOST_WORDS && words.every((word) => PLAIN_WORD.test(word)) && !/[@=]/.test(text);
  return existsSync(text) || (isPlain && !SECRET_WORDS.test(`${name} ${text}`));
}

/** A bare word stays, even if a file has that name. */
function fromAnyFolder(value: string): string {
  return /[./]/.test(value) && existsSync(value) ? resolve(value) : value;
}

function mayLimit({ handlers, tools }: Extension): boolean {
  const replacesTool = DEFAULT_TOOLS.some((name) => tools.has(name));
  return replacesTool || [...handlers.keys()].some((event) => LIMITING_EVENTS.test(event));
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

/** For a Pi that starts while this one runs. Nothing is stored, so it gets every value. */
export function flagsToPassOn(): string[] {
  const { flags, secret_flags: secret } = describeFlags(undefined);
  return [...flags, ...secret];
}
