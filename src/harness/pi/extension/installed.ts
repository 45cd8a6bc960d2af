// What is installed: the bridge, pix and Pi.

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "@earendil-works/pi-coding-agent";

export const FOLDER = dirname(fileURLToPath(import.meta.url));

interface Manifest {
  binary: string;
  /** A digest of the bridge's source. */
  revision: string;
}

export function readManifest(): Manifest | undefined {
  try {
    return JSON.parse(readFileSync(join(FOLDER, "manifest.json"), "utf8")) as Manifest;
  } catch {
    return undefined;
  }
}

/** The binary that installed the bridge, or the one on PATH if an upgrade has moved it. */
export function findBinary(): string {
  const binary = readManifest()?.binary;
  return binary && existsSync(binary) ? binary : "pix";
}

/** What starts this Pi. Nothing where it is part of another program. */
export function piCommand(): string[] {
  if (process.title !== "pi") return [];
  // A compiled Pi's script is inside its binary.
  const script = process.argv[1] ?? "";
  return /^(node|nodejs|bun|deno)/.test(basename(process.execPath))
    ? [process.execPath, script]
    : [process.execPath];
}

/** The flags that give this Pi its tools, resources and instructions. Pi leaves secrets out of them. */
export function resumeFlags(): string[] {
  const { resumeFlags = [], unknownFlags } = parseArgs(process.argv.slice(2));
  // An extension's flag with a value may be a secret.
  const switches = [...unknownFlags].flatMap(([name, value]) =>
    value === true && !name.startsWith("send-session-") ? `--${name}` : [],
  );
  const flags = [...resumeFlags, ...switches];
  const takesPath = /^(-e|--extension|--skill|--prompt-template|--theme|--(append-)?system-prompt)$/;
  return flags.map((word, at) =>
    takesPath.test(flags[at - 1] ?? "") && existsSync(word) ? resolve(word) : word,
  );
}
