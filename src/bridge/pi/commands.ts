// Offers the plugins' commands in Pi, as tools and as slash commands.

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { HostLink } from "./link.ts";
import type { ToolDeclaration } from "./protocol.ts";
import { type CommandResult, type Declarations, describe, type Level } from "./protocol.ts";
import { renderers } from "./render.ts";

// Pi handles these itself, and its API does not list them.
const PI_COMMANDS =
  "bug changelog clone compact copy debug export fork hotkeys import login logout model name new quit reload resume scoped-models session settings share thinking tree trust";

const PIX_DESCRIPTION = "Run a pix command: /pix COMMAND [ARGS]";

type Say = (text: string, level: Level) => void;

/** Lasts as long as one `pi` object, so until the next `/reload`. */
export class Commands {
  private readonly pi: ExtensionAPI;
  private readonly link: HostLink;
  private readonly say: Say;
  private readonly tools = new Map<string, string>();
  private readonly slashes = new Set<string>();
  private readonly taken = new Set<string>();
  private readonly errands = new Map<string, (ctx: ExtensionCommandContext) => Promise<void>>();

  constructor(pi: ExtensionAPI, link: HostLink, say: Say) {
    this.pi = pi;
    this.link = link;
    this.say = say;
    pi.registerCommand("pix", {
      description: PIX_DESCRIPTION,
      handler: (line, ctx) => this.errands.get(line)?.(ctx) ?? this.runSlash(line),
    });
  }

  declare({ tools, commands }: Declarations): void {
    const alreadyTaken = this.taken.size;
    const piTools = this.pi.getAllTools().map((tool) => tool.name);
    for (const tool of tools) {
      if (!this.tools.has(tool.name) && piTools.includes(tool.name)) this.taken.add(tool.name);
      else this.declareTool(tool);
    }
    const piCommands = [...PI_COMMANDS.split(" "), ...this.pi.getCommands().map((command) => command.name)];
    for (const { name, description } of commands) {
      if (!this.slashes.has(name) && piCommands.includes(name)) this.taken.add(`/${name}`);
      else {
        this.slashes.add(name);
        this.pi.registerCommand(name, { description, handler: (line) => this.runSlash(`${name} ${line}`) });
      }
    }
    if (this.taken.size > alreadyTaken) {
      const names = [...this.taken].slice(alreadyTaken).join(", ");
      this.say(`pix leaves ${names} to Pi or another extension. Reach pix's with /pix COMMAND.`, "info");
    }
  }

  /** Some of Pi's API exists only in a command's context, which `/pix` can provide. */
  inCommandContext<T>(work: (ctx: ExtensionCommandContext) => Promise<T>): Promise<T> {
    // Sent under a name that is not ours, the text would go to the model.
    const ours = this.pi
      .getCommands()
      .find(({ name, description }) => /^pix(:\d+)?$/.test(name) && description === PIX_DESCRIPTION);
    if (!ours) return Promise.reject(new Error("Pi has not registered /pix"));
    const key = `--errand ${crypto.randomUUID()}`;
    return new Promise<T>((resolve, reject) => {
      this.errands.set(key, (ctx) => work(ctx).then(resolve, reject));
      this.pi.sendUserMessage(`/${ours.name} ${key}`, { expandPromptTemplates: true });
    }).finally(() => this.errands.delete(key));
  }

  private declareTool(tool: ToolDeclaration): void {
    const declaration = JSON.stringify(tool);
    if (this.tools.get(tool.name) === declaration) return;
    this.tools.set(tool.name, declaration);
    const content = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined });
    this.pi.registerTool({
      ...tool,
      ...renderers(tool.name),
      label: tool.name,
      execute: async (_id, args, signal, onUpdate) => {
        const onProgress = (text: string) => onUpdate?.(content(text));
        const params = { name: tool.name, args, via: "tool" };
        const result = await this.link.call<CommandResult>("command", params, { signal, onProgress });
        if (result.failed) throw new Error(result.text);
        return content(result.text);
      },
    });
  }

  private async runSlash(line: string): Promise<void> {
    try {
      const onProgress = (text: string) => this.say(text, "info");
      const result = await this.link.call<CommandResult>("slash", { line }, { onProgress });
      if (result.text) this.say(result.text, result.failed ? "error" : "info");
    } catch (error) {
      this.say(describe(error), "error");
    }
  }
}
