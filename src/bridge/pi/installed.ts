// What `pix install` wrote beside this file.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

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
