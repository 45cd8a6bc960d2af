// The session-control extension's command-line flags.
// Pi refuses to start when a flag is registered twice or not at all, and does not say who registers what.

import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import {
  type Args,
  DefaultPackageManager,
  type ExtensionAPI,
  getAgentDir,
  ProjectTrustStore,
  parseArgs,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { FOLDER, findBinary } from "./installed.ts";

const FLAGS = {
  "session-control": "boolean",
  "control-session": "string",
  "send-session-message": "string",
  "send-session-mode": "string",
  "send-session-wait": "string",
  "send-session-include-sender-info": "boolean",
} as const;

/** Registers the flags on the command line that nobody else will, and returns their names. */
export async function registerFlags(pi: ExtensionAPI): Promise<string[]> {
  const args = parseArgs(process.argv.slice(2));
  const given = Object.entries(FLAGS).filter(([name]) => args.unknownFlags.has(name));
  if (given.length === 0) return [];
  const setting = spawnSync(findBinary(), ["host", "--flags-setting"], { encoding: "utf8", timeout: 2_000 });
  if (setting.stdout?.trim() === "off") return [];
  const others = (await otherExtensions(args)).map((path) => sourceOf(path, new Set()));
  const rivals = others.filter((source) => source.includes("registerFlag"));
  const ours = given.filter(
    ([name]) => !rivals.some((source) => new RegExp(`["'\`]${name}["'\`]`).test(source)),
  );
  for (const [name, type] of ours) {
    const description = "As in the session-control extension";
    pi.registerFlag(name, type === "boolean" ? { type, description } : { type, description });
  }
  return ours.map(([name]) => name);
}

/** The arguments of `pix send` that the send flags stand for. */
export function startupSend(pi: ExtensionAPI, ours: string[]): Record<string, unknown> | undefined {
  if (!ours.includes("control-session") && !ours.includes("send-session-message")) return undefined;
  const [target, text] = [pi.getFlag("control-session"), pi.getFlag("send-session-message")];
  if (!target || !text) throw new Error("--control-session and --send-session-message go together.");
  const wait = pi.getFlag("send-session-wait") ?? "message_processed";
  if (wait !== "turn_end" && wait !== "message_processed") {
    throw new Error(`--send-session-wait is turn_end or message_processed, not ${wait}.`);
  }
  const mode = pi.getFlag("send-session-mode") ?? "steer";
  return {
    target,
    text,
    mode,
    wait: wait === "turn_end",
    anonymous: !pi.getFlag("send-session-include-sender-info"),
  };
}

async function otherExtensions(args: Args): Promise<string[]> {
  const [cwd, agentDir] = [process.cwd(), getAgentDir()];
  const projectTrusted = args.projectTrustOverride ?? mayBeTrusted(cwd, agentDir);
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted });
  const packages = new DefaultPackageManager({ cwd, agentDir, settingsManager });
  const found = (await packages.resolveExtensionSources(args.extensions ?? [], { temporary: true }))
    .extensions;
  if (!args.noExtensions) found.push(...(await packages.resolve(async () => "skip")).extensions);
  return found.filter((extension) => extension.enabled).map((extension) => extension.path);
}

function mayBeTrusted(cwd: string, agentDir: string): boolean {
  return new ProjectTrustStore(agentDir).get(cwd) !== false;
}

/** An extension's text together with that of the files it imports. */
function sourceOf(path: string, seen: Set<string>): string {
  const stem = path.replace(/\.js$/, "");
  for (const candidate of [path, `${stem}.ts`, `${path}.js`, `${path}/index.ts`, `${path}/index.js`]) {
    try {
      const file = realpathSync(candidate);
      if (!statSync(file).isFile()) continue;
      if (seen.has(file) || dirname(file) === FOLDER) return "";
      seen.add(file);
      const source = readFileSync(file, "utf8");
      const imports = [...source.matchAll(/(?:from|import|require)\s*\(?\s*["'](\.[^"']*)["']/g)];
      return (
        source + imports.map(([, name]) => sourceOf(resolve(dirname(file), name ?? ""), seen)).join("\n")
      );
    } catch {
      // Try the next spelling.
    }
  }
  return "";
}
