// One session's connection to its host. It outlives `/reload`; the `pi` and `ctx` that it uses do not.

import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Completion, complete, rewind, usableModels } from "./actions.ts";
import { findAgentSession, onDispose } from "./agent-session.ts";
import { Commands } from "./commands.ts";
import { Courier, type RunEvent } from "./courier.ts";
import { FOLDER } from "./installed.ts";
import { HostLink, within } from "./link.ts";
import type { Activity, Declarations, Delivery, Level, MailReport } from "./protocol.ts";
import { PROTOCOL } from "./protocol.ts";
import { describeSession, lastAnswer, sinceLastPrompt } from "./transcript.ts";

const HELLO_WAIT_MS = 2_000;
const BUSY_CHECK_MS = 20;
const RUN_EVENTS = ["agent_start", "message_start", "message_end", "agent_settled"] as const;

interface Attachment {
  pi: ExtensionAPI;
  ctx: ExtensionContext;
  commands: Commands;
}

export class Bridge {
  readonly link: HostLink;
  readonly revision: string | undefined;
  /** Tells this session in this process from the same session in another. */
  private readonly instance = crypto.randomUUID();
  private readonly session: AgentSession | undefined;
  private readonly courier: Courier;
  /** Outcomes that no host has stored yet. */
  private readonly unconfirmed = new Set<MailReport>();
  private readonly awaitingAttachment: (() => void)[] = [];
  private attachment: Attachment | undefined;
  private declarations: Declarations = { tools: [], commands: [] };
  private greeting: Promise<unknown> | undefined;
  private shortId: string | undefined;
  private ready = false;
  private dialog: string | undefined;
  private wantsTurns = false;
  private lastState = "";
  private busyCheck: NodeJS.Timeout | undefined;

  constructor(ctx: ExtensionContext, revision: string | undefined, disposed: () => void) {
    this.revision = revision;
    this.session = findAgentSession(ctx);
    this.courier = new Courier(this.session, ctx, (report) => this.report(report));
    this.link = new HostLink(
      {
        started: () => this.greet(),
        failed: (reason) => this.say(`pix: ${reason}. Pi goes on; see \`pix doctor\`.`, "warning"),
        serve: (method, params, signal) => this.serve(method, params, signal),
      },
      ctx.cwd,
    );
    if (!this.session) return;
    onDispose(this.session, disposed);
    // Unlike extension hooks, these come after every extension's edits and also during a reload.
    this.session.subscribe((event) => {
      if ((RUN_EVENTS as readonly string[]).includes(event.type)) this.observe(event as RunEvent);
      else if (/^(queue_update|compaction_|entry_appended)/.test(event.type)) this.publish();
    });
  }

  async attach(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
    const commands = new Commands(pi, this.link, (text, level) => this.say(text, level));
    this.attachment = { pi, ctx, commands };
    this.listen(pi);
    for (const resume of this.awaitingAttachment.splice(0)) resume();
    if (!this.greeting) this.link.start();
    else commands.declare(this.declarations);
    this.showId();
    // The first prompt should see the tools, but Pi must start whatever the host does.
    if (!(await within(HELLO_WAIT_MS, this.greeting ?? Promise.resolve()))) {
      this.say("pix: its host is slow to start. Pi goes on without it meanwhile.", "warning");
    }
  }

  /** Pi has finished starting or reloading, and may be given messages. */
  open(): void {
    this.ready = true;
    this.publish();
  }

  detach(): void {
    this.ready = false;
    this.dialog = undefined;
    this.publish();
    this.attachment = undefined;
  }

  say(text: string, level: Level): void {
    void this.attached()
      .then(({ ctx }) => (ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text)))
      .catch(() => {});
  }

  private async attached(): Promise<Attachment> {
    while (!this.attachment) await new Promise<void>((resume) => this.awaitingAttachment.push(resume));
    return this.attachment;
  }

  private listen(pi: ExtensionAPI): void {
    const publish = () => this.publish();
    pi.on("session_info_changed", publish);
    pi.on("model_select", publish);
    pi.on("session_before_compact", publish);
    pi.on("session_before_tree", publish);
    pi.on("session_tree", publish);
    pi.on("ui_prompt_start", ({ title, kind }) => {
      this.dialog = title ?? kind;
      publish();
    });
    pi.on("ui_prompt_end", () => {
      this.dialog = undefined;
      publish();
    });
    pi.on("turn_end", ({ turnIndex }, ctx) => {
      if (this.wantsTurns) this.link.notify("turn_end", { message: lastAnswer(ctx), turnIndex });
      publish();
    });
    if (this.session) return;
    for (const type of RUN_EVENTS) pi.on(type as "agent_start", (event) => this.observe(event));
  }

  private greet(): void {
    this.wantsTurns = false;
    this.greeting = this.attached().then(async ({ ctx }) => {
      const state = this.state(ctx);
      this.lastState = JSON.stringify(state);
      const reports = [...this.unconfirmed];
      const welcome = await this.link.call<{ short_id: string }>("hello", {
        protocol: PROTOCOL,
        bridge: { folder: FOLDER, revision: this.revision },
        instance: this.instance,
        pid: process.pid,
        mode: ctx.mode,
        state,
        mail: [...this.courier.standing(), ...reports],
      });
      for (const report of reports) this.unconfirmed.delete(report);
      this.shortId = welcome.short_id;
      this.showId();
    });
    // The link reports a host that fails.
    this.greeting.catch(() => {});
  }

  private showId(): void {
    const ctx = this.attachment?.ctx;
    if (ctx?.mode === "tui" && this.shortId)
      ctx.ui.setStatus("pix", ctx.ui.theme.fg("dim", `pix ${this.shortId}`));
  }

  private observe(event: RunEvent): void {
    this.courier.observe(event);
    if (event.type === "agent_start" || event.type === "agent_settled") this.publish();
  }

  private report(report: MailReport): void {
    // First the state, so that whoever hears of an answer finds the session idle.
    this.publish();
    const final = report.state !== "admitted" && report.state !== "delivered" && report.state !== "returned";
    if (final) this.unconfirmed.add(report);
    this.link.call("mail", report).then(
      () => this.unconfirmed.delete(report),
      () => {},
    );
  }

  private activity(ctx: ExtensionContext): Activity {
    if (!this.ready) return "busy";
    // When the two disagree, Pi is compacting, or is between starting or ending a run and saying so.
    if (ctx.isIdle() === this.courier.inRun) return "busy";
    return this.courier.inRun ? "running" : "idle";
  }

  private state(ctx: ExtensionContext): { activity: Activity } & Record<string, unknown> {
    return {
      activity: this.activity(ctx),
      dialog: this.dialog,
      steered: this.session ? this.session.getSteeringMessages().length > 0 : ctx.hasPendingMessages(),
      session: describeSession(ctx),
    };
  }

  private publish(): void {
    clearInterval(this.busyCheck);
    const ctx = this.attachment?.ctx;
    if (!ctx) return;
    try {
      const state = this.state(ctx);
      const text = JSON.stringify(state);
      if (text !== this.lastState) this.link.notify("state", state);
      this.lastState = text;
      // No event marks every end of being busy, a failed branch summary for one.
      if (state.activity === "busy" && this.ready) this.busyCheck = this.whenNotBusy(ctx);
    } catch {
      // The context went stale without a shutdown event.
    }
  }

  private whenNotBusy(ctx: ExtensionContext): NodeJS.Timeout {
    return setInterval(() => {
      try {
        if (this.activity(ctx) !== "busy") this.publish();
      } catch {
        clearInterval(this.busyCheck);
      }
    }, BUSY_CHECK_MS).unref();
  }

  private deliver(delivery: Delivery): Promise<void> | undefined {
    const now = this.attachment;
    if (now && delivery.when.includes(this.activity(now.ctx)))
      return this.courier.deliver(delivery, now.pi, now.ctx);
    this.report({ ids: [delivery.id], state: "returned" });
    return undefined;
  }

  private async serve(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    if (method === "deliver") return this.deliver(params as Delivery);
    if (method === "want_turns") this.wantsTurns = params as boolean;
    if (method === "declare") this.declarations = params as Declarations;
    const { pi, ctx, commands } = this.attachment ?? (await this.attached());
    signal.throwIfAborted();
    switch (method) {
      case "ping":
      case "want_turns":
        return;
      case "declare":
        return commands.declare(this.declarations);
      case "notify":
        return this.say((params as { text: string }).text, (params as { level: Level }).level);
      case "abort":
        return ctx.abort();
      case "last_answer":
        return lastAnswer(ctx);
      case "since_last_prompt":
        return sinceLastPrompt(ctx);
      case "usable_models":
        return usableModels(ctx, params as string[]);
      case "complete":
        return complete(pi, ctx, params as Completion, signal);
      case "clear":
        return commands
          .inCommandContext((commandCtx) =>
            rewind(pi, commandCtx, (params as { summarize: boolean }).summarize),
          )
          .finally(() => this.publish());
      default:
        throw new Error(`This session's bridge is older than pix and lacks ${method}. Run /reload in it.`);
    }
  }
}
