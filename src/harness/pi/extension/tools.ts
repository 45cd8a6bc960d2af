// Offers the plugins' commands to the model.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { HostLink } from "./link.ts";
import type { CommandResult, ToolDeclaration } from "./protocol.ts";
import { renderers } from "./render.ts";

/** Made anew at each `/reload`, which replaces Pi's `pi` object. */
export class Tools {
  private readonly pi: ExtensionAPI;
  private readonly link: HostLink;
  /** Pi cannot forget a tool, so one that is withdrawn stays here as undefined. */
  private readonly declared = new Map<string, ToolDeclaration | undefined>();

  constructor(pi: ExtensionAPI, link: HostLink) {
    this.pi = pi;
    this.link = link;
  }

  /**
   * Touches only what differs, which spares the prompt cache. Returns the names that Pi or another extension
   * has taken.
   */
  declare(tools: ToolDeclaration[]): string[] {
    const known = this.pi.getAllTools().map((tool) => tool.name);
    const taken = tools
      .map(({ name }) => name)
      .filter((name) => known.includes(name) && !this.declared.has(name));
    for (const [name, old] of this.declared) {
      if (!old || tools.some((tool) => tool.name === name)) continue;
      this.declared.set(name, undefined);
      this.register(old, "hidden");
      this.pi.setActiveTools(this.pi.getActiveTools().filter((active) => active !== name));
    }
    for (const tool of tools) {
      if (taken.includes(tool.name) || JSON.stringify(this.declared.get(tool.name)) === JSON.stringify(tool))
        continue;
      this.declared.set(tool.name, tool);
      this.register(tool, "direct");
    }
    return taken;
  }

  private register(tool: ToolDeclaration, exposure: "direct" | "hidden"): void {
    const content = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined });
    this.pi.registerTool({
      ...tool,
      ...renderers(tool.name),
      label: tool.name,
      exposure,
      execute: async (_id, args, signal, onUpdate) => {
        const onProgress = (text: string) => onUpdate?.(content(text));
        const params = { name: tool.name, args, via: "tool" };
        const result = await this.link.callWhileAlive<CommandResult>("command", params, {
          signal,
          onProgress,
        });
        if (result.failed) throw new Error(result.text);
        return content(result.text || "Done.");
      },
    });
  }
}
