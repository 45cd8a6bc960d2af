// Offers the plugins' commands to the model.

import type { AgentSession, ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { ToolDeclaration } from "./frames.ts";
import type { HostLink } from "./link.ts";
import type { CommandResult } from "./protocol.ts";
import { renderers } from "./render.ts";

/** Made anew at each `/reload`, which replaces Pi's `pi` object. */
export class Tools {
  private readonly pi: ExtensionAPI;
  private readonly link: HostLink;
  /** Pi cannot forget a tool, so one that is withdrawn stays here as undefined. */
  private readonly declared = new Map<string, ToolDeclaration | undefined>();
  private readonly session: AgentSession | undefined;
  /** Pi's own tools whose place a plugin's has taken at some time. */
  private readonly builtIn = new Map<string, ToolDefinition>();

  constructor(pi: ExtensionAPI, link: HostLink, session: AgentSession | undefined) {
    this.session = session;
    this.pi = pi;
    this.link = link;
  }

  /**
   * Touches only what differs, which spares the prompt cache. Returns the names that Pi or another extension
   * has taken.
   */
  declare(all: ToolDeclaration[]): string[] {
    const tools = all.filter(({ writes }) => !writes || this.canWrite());
    const taken = tools.filter((tool) => this.isTaken(tool)).map(({ name }) => name);
    for (const [name, old] of this.declared) {
      if (!old || (tools.some((tool) => tool.name === name) && !taken.includes(name))) continue;
      this.declared.set(name, undefined);
      const original = this.builtIn.get(name);
      if (original) this.pi.registerTool(original);
      else {
        this.register(old, "hidden");
        this.pi.setActiveTools(this.pi.getActiveTools().filter((active) => active !== name));
      }
    }
    for (const tool of tools) {
      if (taken.includes(tool.name) || JSON.stringify(this.declared.get(tool.name)) === JSON.stringify(tool))
        continue;
      this.declared.set(tool.name, tool);
      this.register(tool, "direct");
    }
    return taken;
  }

  private isTaken({ name, replaces }: ToolDeclaration): boolean {
    const known = this.pi.getAllTools().find((tool) => tool.name === name);
    const original = known?.sourceInfo.source === "builtin" && this.session?.getToolDefinition(name);
    if (original && replaces) this.builtIn.set(name, original);
    return this.builtIn.has(name) ? !replaces : known !== undefined && !this.declared.has(name);
  }

  private canWrite(): boolean {
    return this.pi.getActiveTools().some((name) => name === "edit" || name === "write");
  }

  private register({ writes, replaces: _, ...tool }: ToolDeclaration, exposure: "direct" | "hidden"): void {
    const content = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined });
    this.pi.registerTool({
      ...tool,
      ...renderers(tool.name),
      label: tool.name,
      promptSnippet: this.builtIn.get(tool.name)?.promptSnippet,
      exposure,
      execute: async (_id, args, signal, onUpdate) => {
        // An extension such as plan mode may have taken those tools since.
        if (writes && !this.canWrite()) throw new Error("This session may not change files at present.");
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
