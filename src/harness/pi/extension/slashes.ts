// Offers the plugins' commands after a slash.

import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { type AutocompleteItem, type AutocompleteProvider, matchesKey } from "@earendil-works/pi-tui";
import type { SlashDeclaration } from "./frames.ts";
import type { HostLink } from "./link.ts";
import { type CommandResult, type Level, messageOf } from "./protocol.ts";

// Pi handles these itself, and its API does not list them.
const PI_COMMANDS =
  "bug changelog clone compact copy debug export fork hotkeys import login logout model name new quit reload resume scoped-models session settings share thinking tree trust";
const PIX_DESCRIPTION = "Run a pix command: /pix COMMAND [ARGS]";
const SLOW_MS = 300;
const COMMAND_WAIT_MS = 5_000;

type Say = (text: string, level: Level) => void;

interface Completions {
  keep: string;
  items: { value: string; description: string }[];
}

/** Made anew at each `/reload`, which replaces Pi's `pi` object. */
export class Slashes {
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;
  private readonly link: HostLink;
  private readonly say: Say;
  /** Descriptions by name. Pi cannot forget a command, so one that is withdrawn stays here as undefined. */
  private readonly declared = new Map<string, string | undefined>();
  private readonly heads = new Map<string, string>();
  private readonly awaitingContext = new Map<string, (ctx: ExtensionCommandContext) => Promise<void>>();
  private hasDialog = false;
  /** Pi completes one line at a time, and aborts that at the next key. It tells providers so, but not commands. */
  private completing: AbortSignal | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, link: HostLink, say: Say) {
    this.pi = pi;
    this.ctx = ctx;
    this.link = link;
    this.say = say;
    pi.registerCommand("pix", {
      description: PIX_DESCRIPTION,
      handler: (line, commandCtx) => this.awaitingContext.get(line)?.(commandCtx) ?? this.run(line),
      getArgumentCompletions: (typed) => this.complete("", typed),
    });
    for (const event of ["ui_prompt_start", "ui_prompt_end"] as const) {
      pi.on(event as "ui_prompt_start", () => {
        this.hasDialog = event === "ui_prompt_start";
      });
    }
    if (ctx.mode === "tui") ctx.ui.addAutocompleteProvider((provider) => this.wrapProvider(provider));
  }

  /** Returns the names that Pi or another extension has taken. */
  declare(commands: SlashDeclaration[]): string[] {
    const known = [...PI_COMMANDS.split(" "), ...this.pi.getCommands().map((command) => command.name)];
    const taken = commands
      .map(({ name }) => name)
      .filter((name) => known.includes(name) && !this.declared.has(name));
    for (const name of this.declared.keys()) {
      if (!commands.some((command) => command.name === name)) this.declared.set(name, undefined);
    }
    const news = commands.filter(
      ({ name, description }) => !taken.includes(name) && this.declared.get(name) !== description,
    );
    for (const { name, head = name } of commands) this.heads.set(name, head);
    for (const { name, description } of news) {
      this.declared.set(name, description);
      this.pi.registerCommand(name, {
        description,
        handler: (line) => this.run(`${this.heads.get(name)} ${line}`),
        getArgumentCompletions: (typed) => this.complete(`${this.heads.get(name)} `, typed),
      });
    }
    // Adding a provider is what makes Pi read the commands again.
    if (news.length > 0 && this.ctx.mode === "tui")
      this.ctx.ui.addAutocompleteProvider((provider) => provider);
    return taken.map((name) => `/${name}`);
  }

  /** Some of Pi's API exists only in a command's context, which `/pix` can provide. */
  inCommandContext<T>(work: (ctx: ExtensionCommandContext) => Promise<T>): Promise<T> {
    // Sent under a name that is not ours, the text would go to the model.
    const ours = this.pi
      .getCommands()
      .find(({ name, description }) => /^pix(:\d+)?$/.test(name) && description === PIX_DESCRIPTION);
    if (!ours) return Promise.reject(new Error("Pi has not registered /pix"));
    const key = `--context ${crypto.randomUUID()}`;
    return new Promise<T>((resolve, reject) => {
      const timer = setTimeout(reject, COMMAND_WAIT_MS, new Error("Pi did not run /pix"));
      this.awaitingContext.set(key, (ctx) => {
        clearTimeout(timer);
        return work(ctx).then(resolve, reject);
      });
      this.pi.sendUserMessage(`/${ours.name} ${key}`, { expandPromptTemplates: true });
    }).finally(() => this.awaitingContext.delete(key));
  }

  /** A shortcut runs like a command. */
  press(key: string): Promise<void> {
    return this.callPlugin("key", { key }, key);
  }

  private run(line: string): Promise<void> {
    return this.callPlugin("slash", { line }, `/${line.trim().split(/\s/)[0]}`);
  }

  private async callPlugin(method: string, params: object, label: string): Promise<void> {
    const cancel = new AbortController();
    const stopOffering = this.ctx.mode === "tui" ? this.offerEscape(label, cancel) : undefined;
    const options = { signal: cancel.signal, onProgress: (text: string) => this.say(text, "info") };
    const running = this.link
      .callWhileAlive<CommandResult>(method, params, options)
      .then(({ text, failed }) => text && this.say(text, failed ? "error" : "info"))
      .catch((error) => this.say(messageOf(error), cancel.signal.aborted ? "info" : "error"))
      .finally(stopOffering);
    // The terminal reads no further prompt until a command has returned.
    if (this.ctx.mode !== "tui") await running;
  }

  /** Shows that a slow command runs, and lets Escape cancel it before that key would stop a run. */
  private offerEscape(label: string, cancel: AbortController): () => void {
    const { ui } = this.ctx;
    const key = `pix ${crypto.randomUUID()}`;
    const timer = setTimeout(
      () => ui.setStatus(key, ui.theme.fg("muted", `${label} runs (esc cancels)`)),
      SLOW_MS,
    );
    const stopListening = ui.onTerminalInput((data) => {
      if (!matchesKey(data, "escape") || cancel.signal.aborted || !this.isEscapeFree()) return undefined;
      cancel.abort(new Error(`Cancelled ${label}.`));
      return { consume: true };
    });
    return () => {
      clearTimeout(timer);
      stopListening();
      ui.setStatus(key, undefined);
    };
  }

  private isEscapeFree(): boolean {
    return !this.hasDialog && (!this.ctx.isIdle() || this.ctx.ui.getEditorText() === "");
  }

  private async complete(head: string, typed: string): Promise<AutocompleteItem[] | null> {
    const found = await this.link
      .callWhileAlive<Completions>("complete", { line: head + typed }, { signal: this.completing })
      .catch(() => null);
    if (!found?.items.length) return null;
    const kept = found.keep.slice(head.length);
    return found.items.map(({ value, description }) => ({ value: kept + value, label: value, description }));
  }

  private wrapProvider(provider: AutocompleteProvider): AutocompleteProvider {
    const isWithdrawn = (name: string) => this.declared.has(name) && this.declared.get(name) === undefined;
    const getSuggestions: AutocompleteProvider["getSuggestions"] = async (lines, row, column, options) => {
      this.completing = options.signal;
      const found = await provider.getSuggestions(lines, row, column, options);
      if (!found?.prefix.startsWith("/")) return found;
      const items = found.items.filter((item) => !isWithdrawn(item.value));
      return items.length > 0 ? { ...found, items } : null;
    };
    return Object.create(provider, { getSuggestions: { value: getSuggestions } });
  }
}
