// The half of a bridge that uses Pi's extension API, and so is made anew at each `/reload`.

import {
  type AgentSession,
  type ExtensionAPI,
  type ExtensionContext,
  hasTrustRequiringProjectResources,
} from "@earendil-works/pi-coding-agent";
import type { Aborter } from "./aborter.ts";
import { compact, rewind } from "./actions.ts";
import { confineTools } from "./confinement.ts";
import { type Dialog, Dialogs } from "./dialogs.ts";
import { Events } from "./events.ts";
import type { Declarations, ToolDeclaration } from "./frames.ts";
import { Hiding } from "./hiding.ts";
import { Keys } from "./keys.ts";
import { SessionLimits } from "./limits.ts";
import type { HostLink } from "./link.ts";
import type { Level } from "./protocol.ts";
import { Screen } from "./screen.ts";
import { runSessionAction, type SessionAction } from "./session-actions.ts";
import { Slashes } from "./slashes.ts";
import { ownArgs } from "./start.ts";
import { Tools } from "./tools.ts";
import { lastAnswer, sinceLastPrompt } from "./transcript.ts";
import { Veto } from "./veto.ts";

interface AttachmentOwner {
  link: HostLink;
  session: AgentSession | undefined;
  /** A plugin has kept a run from starting. */
  runRefused(): void;
  /** Whether pix has started the current run. */
  isOwnRun(): boolean;
}

export class Attachment {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly dialogs: Dialogs;
  readonly events: Events;
  readonly hiding: Hiding;
  readonly limits: SessionLimits;
  readonly screen: Screen;
  readonly loadedAt = new Date().toISOString();
  /** Undefined if the project has nothing that needs trust. */
  readonly trusts: boolean | undefined;
  private readonly tools: Tools;
  private readonly slashes: Slashes;
  private readonly keys: Keys;
  private readonly leftToOthers = new Set<string>();
  private waitingTools: ToolDeclaration[] | undefined;

  constructor(
    pi: ExtensionAPI,
    ctx: ExtensionContext,
    { link, session, runRefused, isOwnRun }: AttachmentOwner,
  ) {
    this.pi = pi;
    this.ctx = ctx;
    this.trusts = hasTrustRequiringProjectResources?.(ctx.cwd)
      ? ctx.isProjectTrusted()
      : ownArgs().projectTrustOverride;
    this.dialogs = new Dialogs(ctx);
    this.tools = new Tools(pi, link, session);
    this.slashes = new Slashes(pi, ctx, link, (text, level) => this.say(text, level));
    const veto = new Veto(pi, ctx, session, runRefused);
    this.hiding = new Hiding(pi, {
      session,
      isOwnRun,
      hasContextPlugin: () => this.events.hears("context"),
      say: (text) => this.say(text, "error"),
    });
    this.events = new Events(pi, link, {
      run: (reason) => veto.refuse(reason),
      request: (reason) => this.hiding.refuse(reason),
      input: (reason) => veto.refuseInput(reason),
    });
    this.limits = new SessionLimits(pi, ctx, session, (limits) => link.notify("started", limits));
    confineTools(pi, ctx, session, link);
    this.screen = new Screen(ctx);
    this.keys = new Keys(ctx, (key) => void this.slashes.press(key).then(() => this.limits.report(true)));
  }

  say(text: string, level: Level): void {
    try {
      if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
      else console.error(text);
    } catch {
      // The session has been left or reloaded meanwhile.
    }
  }

  /** A run keeps the tools that it started with. */
  declare({ tools, commands, events, guarded, keys }: Declarations, inRun: boolean): void {
    this.events.declare(events, guarded);
    this.keys.declare(keys);
    this.waitingTools = inRun ? tools : undefined;
    this.mention([...(inRun ? [] : this.tools.declare(tools)), ...this.slashes.declare(commands)]);
  }

  runEnded(): void {
    if (this.waitingTools) this.mention(this.tools.declare(this.waitingTools));
    this.waitingTools = undefined;
  }

  reload(): Promise<void> {
    return this.slashes.inCommandContext((ctx) => ctx.reload());
  }

  quit(aborter: Aborter): void {
    try {
      aborter.abort(this.ctx);
      this.ctx.shutdown();
    } catch {
      // It is on its way out already.
    }
  }

  serve(method: string, params: unknown, signal: AbortSignal): unknown {
    const { pi, ctx } = this;
    switch (method) {
      case "ping":
        return;
      case "notify":
        return this.say((params as { text: string }).text, (params as { level: Level }).level);
      case "dialog":
        return this.dialogs.ask(params as Dialog, signal);
      case "session":
        return runSessionAction(params as SessionAction, {
          pi,
          ctx,
          inCommandContext: (work) => this.slashes.inCommandContext(work),
        });
      case "last_answer":
        return lastAnswer(ctx);
      case "parent":
        return this.limits.now();
      case "has_prompt":
        return sinceLastPrompt(ctx).length > 0;
      case "models":
        return ctx.modelRegistry.getAvailable().map(({ provider, id }) => `${provider}/${id}`);
      case "compact":
        return this.hiding.ownCall(() => compact(ctx, params as string | null));
      case "clear":
        return this.slashes.inCommandContext((inCommand) =>
          this.hiding.ownCall(() => rewind(pi, inCommand, (params as { summarize: boolean }).summarize)),
        );
      default:
        throw new Error(`This session's bridge is older than pix and lacks ${method}. Run /reload in it.`);
    }
  }

  private mention(taken: string[]): void {
    const news = taken.filter((name) => !this.leftToOthers.has(name));
    if (news.length === 0) return;
    for (const name of news) this.leftToOthers.add(name);
    this.say(
      `pix leaves ${news.join(", ")} to Pi or another extension. Reach pix's with /pix COMMAND.`,
      "info",
    );
  }
}
