// What the bridge's modules share, beside the generated types in frames.ts.

export interface CommandResult {
  text: string;
  failed: boolean;
}

export type Level = "info" | "warning" | "error";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
