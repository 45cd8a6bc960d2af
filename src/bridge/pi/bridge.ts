// One session's connection to its host. It outlives `/reload`; the `pi` and `ctx` that it uses do not.

import { isatty } from "node:tty";
import type {
  AgentSession,
  AgentSessionEvent,
  ExtensionAPI,
  ExtensionContext,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import {
  findAgentSession,
  onDispose,
  onLeaving,
  onReloadEnd,
  onShutdownStart,
  queueLatePrompts,
} from "./agent-session.ts";
import { Attachment } from "./attachment.ts";
import { Attention } from "./attention.ts";
import { Capture } from "./capture.ts";
import { Courier, type RunEvent } from "./courier.ts";
import { FOLDER, piCommand, readManifest, resumeFlags } from "./installed.ts";
import type { JobOrder } from "./job.ts";
import { HostLink, within } from "./link.ts";
import * as neighbours from "./neighbours.ts";
import {
  type Activity,
  type Declarations,
  type Delivery,
  describe,
  type Level,
  type MailReport,
  PROTOCOL,
} from "./protocol.ts";
import type { Sharing } from "./sharing.ts";
import { describeSession, lastAnswer } from "./transcript.ts";

const HELLO_WAIT_MS = 2_000;
const BUSY_CHECK_MS = 20;
/** How long to wait for the end of a reload, where that cannot be observed. */
const BLIND_RELOAD_WAIT_MS = 60_000;
const RUN_EVENTS = ["agent_start", "message_start", "message_end", "agent_settled"] as const;

export class Bridge {
  readonly link: HostLink;
  readonly revision: string | undefined;
  /** The process's own session, and not one that an extension runs inside it. */
  isMain = false;
  /** Tells this session in this process from the same session in another. */
  private readonly instance = crypto.randomUUID();
  private readonly session: AgentSession | undefined;
  private readonly courier: Courier;
  private readonly attention: Attention;
  private readonly capture: Capture | undefined;
  private readonly abandoned: () => void;
  /** Outcomes that no host has stored yet. */
  private readonly unconfirmed = new Set<MailReport>();
  private readonly awaitingAttachment: (() => void)[] = [];
  private readonly stuckPlugins: unknown[] = [];
  private readonly awaitingReady: (() => void)[] = [];
  private attachment: Attachment | undefined;
  private sharing: Sharing | undefined;
  private sideCalls: Promise<typeof import("./side-calls.ts")> | undefined;
  private loadingSharing: Promise<Sharing> | undefined;
  private start: SessionStartEvent | undefined;
  private declarations: Declarations = { tools: [], commands: [], events: [], guards: [] };
  private greeting: Promise<unknown> | undefined;
  private footer = { id: "", status: "" };
  private ready = false;
  private aborting = false;
  /** A person has given this session input. */
  private used = false;
  private dialog: string | undefined;
  private wantsTurns = false;
  private lastState = "";
  private timer: NodeJS.Timeout | undefined;

  /** `abandoned` is called when the session is gone, or has reloaded without pix. */
  constructor(ctx: ExtensionContext, revision: string | undefined, abandoned: () => void) {
    this.revision = revision;
    this.abandoned = abandoned;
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
    this.attention = new Attention(ctx, this.link, () => this.publish());
    if (ctx.mode === "tui") process.on("exit", this.reportHangUp);
    if (!this.session) return;
    this.capture = new Capture(this.session);
    if (ctx.mode === "tui") queueLatePrompts(this.session);
    onDispose(this.session, abandoned);
    onLeaving(this.session, () => {
      this.courier.ending ??= "leave";
    });
    onReloadEnd(this.session, () => this.attachment ?? abandoned());
    // Unlike extension hooks, these come after every extension's edits and also during a reload.
    this.session.subscribe((event) => {
      if ((RUN_EVENTS as readonly string[]).includes(event.type)) this.observe(event as RunEvent);
      else if (/^tool_execution_(start|end)/.test(event.type)) {
        this.attention.observe(event);
        this.publish();
      } else if (/^(queue_update|compaction_|entry_appended)/.test(event.type)) this.publish();
    });
  }

  async attach(pi: ExtensionAPI, ctx: ExtensionContext, start: SessionStartEvent): Promise<void> {
    clearTimeout(this.timer);
    this.attachment = new Attachment(pi, ctx, this.link);
    this.listen(pi);
    this.sharing?.attach(ctx);
    for (const resume of this.awaitingAttachment.splice(0)) resume();
    if (this.greeting) {
      this.attachment.declare(this.declarations, false);
      this.showFooter();
      this.greeting = this.link.call("reloaded", null);
    } else {
      this.start = start;
      this.link.start();
    }
    // The first prompt should see the tools, but Pi must start whatever the host does.
    if (!(await within(HELLO_WAIT_MS, this.greeting ?? Promise.resolve()))) {
      this.say("pix: its host is slow to start. Pi goes on without it meanwhile.", "warning");
    }
  }

  /** Whether Pi may be given messages: not while it starts, reloads or ends. */
  setReady(ready: boolean): void {
    this.ready = ready;
    if (ready) for (const resume of this.awaitingReady.splice(0)) resume();
    this.publish();
  }

  detach(): void {
    this.dialog = undefined;
    this.setReady(false);
    this.attachment?.dialogs.close();
    this.attachment = undefined;
    if (!this.session) this.timer = setTimeout(this.abandoned, BLIND_RELOAD_WAIT_MS).unref();
  }

  /** When its terminal goes, Pi can run out of work and exit before it has seen the signal. */
  private readonly reportHangUp = (): void => {
    if (!isatty(0))
      this.link.notify("shutdown", { type: "session_shutdown", reason: "quit", cause: "signal" });
  };

  async close(why: { reason: string }): Promise<void> {
    process.off("exit", this.reportHangUp);
    this.attention.close();
    if (this.isMain) neighbours.disconnect(why.reason === "upgrade");
    // When a person quits, Pi gives the terminal back first. On a signal it does so last.
    const cause =
      why.reason === "quit" && process.stdin.isRaw && this.courier.ending !== "stop" ? "signal" : undefined;
    const closing = this.link.close({ type: "session_shutdown", ...why, cause });
    this.detach();
    await closing;
  }

  say(text: string, level: Level): void {
    void this.attached().then((attachment) => attachment.say(text, level));
  }

  private async attached(): Promise<Attachment> {
    while (!this.attachment) await new Promise<void>((resume) => this.awaitingAttachment.push(resume));
    return this.attachment;
  }

  private listen(pi: ExtensionAPI): void {
    const publish = () => this.publish();
    pi.on("session_info_changed", publish);
    for (const change of ["model_select", "session_compact", "session_tree"] as const) {
      pi.on(change as "session_tree", () => {
        if (this.capture) this.capture.last = undefined;
        publish();
      });
    }
    pi.on("thinking_level_select", publish);
    const heardInput = (isTyped: boolean) => {
      this.used ||= isTyped;
      this.courier.hops = (!isTyped && this.sharing?.job?.order.hops) || 0;
      publish();
    };
    pi.on("input", ({ source }) =>
      source === "extension" ? undefined : heardInput(source === "interactive"),
    );
    pi.on("user_bash", (event) => heardInput(!("fromClient" in event)));
    pi.on("session_before_compact", publish);
    pi.on("session_before_tree", publish);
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
    if (this.session) onShutdownStart(this.session, () => this.setReady(false));
    else for (const type of RUN_EVENTS) pi.on(type as "agent_start", (event) => this.observe(event));
  }

  private greet(): void {
    this.wantsTurns = false;
    this.sharing?.reset();
    this.greeting = this.attached().then(async ({ ctx }) => {
      const state = this.state(ctx);
      this.lastState = JSON.stringify(state);
      const reports = [...this.unconfirmed];
      // To the plugins of a restarted host, it is as after a reload.
      const start = {
        ...(this.start ?? { type: "session_start", reason: "reload" }),
        pi_args: resumeFlags(),
      };
      this.start = undefined;
      const welcome = await this.link.call<{ short_id: string }>("hello", {
        protocol: PROTOCOL,
        bridge: { folder: FOLDER, revision: this.revision },
        instance: this.instance,
        pid: process.pid,
        mode: ctx.mode,
        command: piCommand(),
        state,
        start,
        handover: { stuck: this.stuckPlugins, guards: this.declarations.guards },
        mail: [...this.courier.standing(), ...reports],
      });
      for (const report of reports) this.unconfirmed.delete(report);
      if (this.isMain) neighbours.connect(this.link);
      this.footer.id = `pix ${welcome.short_id}`;
      this.showFooter();
    });
    // The link reports a host that fails.
    this.greeting.catch(() => {});
  }

  private showFooter(): void {
    const { id, status } = this.footer;
    if (id) this.attachment?.showInFooter(status ? `${id} · ${status}` : id);
  }

  private observe(event: RunEvent): void {
    try {
      if (event.type === "agent_start") {
        this.attachment?.ctx.signal?.addEventListener("abort", () => this.runIsAborting());
      } else if (event.type === "agent_settled") {
        this.aborting = false;
        this.attachment?.runEnded();
      }
    } catch {
      // The context went stale. Mail must still be accounted for.
    }
    this.attention.observe(event as AgentSessionEvent);
    this.courier.observe(event);
    if (event.type === "agent_start" || event.type === "agent_settled") this.publish();
  }

  /** A steer handed over now would go down with the run. */
  private runIsAborting(): void {
    this.aborting = this.courier.inRun;
  }

  private report(report: MailReport): void {
    // First the state, so that whoever hears of an answer finds the session idle.
    this.publish();
    if (["answered", "failed", "aborted"].includes(report.state)) this.unconfirmed.add(report);
    this.link.call("mail", report).then(
      () => this.unconfirmed.delete(report),
      () => {},
    );
  }

  private activity(ctx: ExtensionContext): Activity {
    // When Pi and the courier disagree, Pi is compacting, or is between starting or ending a run and saying so.
    if (!this.ready || this.aborting || this.courier.ending || ctx.isIdle() === this.courier.inRun)
      return "busy";
    if (this.courier.inRun) return "running";
    return this.sharing?.job ? "busy" : "idle";
  }

  private state(ctx: ExtensionContext): { activity: Activity } & Record<string, unknown> {
    return {
      activity: this.activity(ctx),
      dialog: this.dialog,
      ...this.attention.describe(),
      loaded_at: this.attachment?.loadedAt,
      hops: this.courier.hops,
      trusts: this.attachment?.trusts,
      steered: this.session ? this.session.getSteeringMessages().length > 0 : ctx.hasPendingMessages(),
      session: describeSession(ctx),
    };
  }

  private publish(): void {
    const ctx = this.attachment?.ctx;
    if (!ctx) return;
    clearInterval(this.timer);
    try {
      const state = this.state(ctx);
      const text = JSON.stringify(state);
      if (text !== this.lastState) this.link.notify("state", state);
      this.lastState = text;
      // No event marks every end of being busy, a failed branch summary for one.
      if (state.activity === "busy" && this.ready) this.timer = this.whenNotBusy(ctx);
    } catch {
      // The context went stale without a shutdown event.
    }
  }

  private whenNotBusy(ctx: ExtensionContext): NodeJS.Timeout {
    return setInterval(() => {
      try {
        if (this.activity(ctx) !== "busy") this.publish();
      } catch {
        clearInterval(this.timer);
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

  /** While Pi is busy, its reload resolves and does nothing. */
  private async reload(before: Attachment): Promise<boolean> {
    if (this.activity(before.ctx) !== "idle" || this.dialog !== undefined) return false;
    await before.reload();
    return this.attachment !== before;
  }

  private stop(ctx: ExtensionContext, ifUnused: boolean): "stopping" | "busy" | "used" {
    if (ifUnused && (this.used || (ctx.mode === "tui" && ctx.ui.getEditorText() !== ""))) return "used";
    if (ifUnused && (this.activity(ctx) !== "idle" || this.courier.standing().length > 0)) return "busy";
    this.courier.ending = "stop";
    // After the reply has gone out.
    setImmediate(() => this.attachment?.quit());
    return "stopping";
  }

  /** Most sessions never have a client or a side call, so those parts are loaded late. They must still match. */
  private checkFiles(): void {
    if (readManifest()?.revision !== this.revision)
      throw new Error("pix was upgraded. Run /reload in the session.");
  }

  private async sideCall(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    if (!this.sideCalls) this.checkFiles();
    this.sideCalls ??= import("./side-calls.ts");
    const [{ serve }, { pi, ctx }] = [await this.sideCalls, await this.attached()];
    return serve(
      method,
      params,
      { pi, ctx, session: this.session, capture: this.capture, link: this.link },
      signal,
    );
  }

  /** For a client, once Pi has finished starting or reloading. */
  private async share(): Promise<Sharing> {
    while (!this.ready) await new Promise<void>((resume) => this.awaitingReady.push(resume));
    if (!this.loadingSharing) {
      const { session } = this;
      if (!session) throw new Error("This version of Pi does not let pix share its session.");
      this.checkFiles();
      this.loadingSharing = import("./sharing.ts").then(async ({ Sharing }) => {
        const { ctx } = await this.attached();
        this.sharing = new Sharing(session, this.link);
        this.sharing.attach(ctx);
        return this.sharing;
      });
    }
    return this.loadingSharing;
  }

  /** Undefined if Pi is no longer idle. */
  private runJob(sharing: Sharing, order: JobOrder): unknown {
    const isIdle = this.attachment && this.activity(this.attachment.ctx) === "idle";
    return isIdle ? sharing.run(order, () => this.publish()) : this.publish();
  }

  private async serve(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    switch (method) {
      case "deliver":
        return this.deliver(params as Delivery);
      case "want_turns":
        this.wantsTurns = params as boolean;
        return;
      case "want_events":
        if (this.sharing) this.sharing.wantsEvents = params as boolean;
        return;
      case "capture":
      case "replay":
      case "rebuild":
      case "complete":
      case "inherit":
        return this.sideCall(method, params, signal);
      case "mark_seen":
        return this.attention.markSeen();
      case "request":
        return neighbours.answer(params as Record<string, unknown>);
      case "reload":
        return this.reload(await this.attached());
      case "job":
        return this.runJob(await this.share(), params as JobOrder);
      case "share":
      case "move":
      case "end_job":
        return (await this.share()).serve(method, params);
      case "rpc":
        try {
          return await (await this.share()).serve(method, params);
        } catch (error) {
          return this.link.stream((params as { call: number }).call, JSON.stringify(describe(error)));
        }
      case "declare":
        this.declarations = params as Declarations;
        return this.attachment?.declare(this.declarations, this.courier.inRun);
      case "status":
        this.footer.status = params as string;
        return this.showFooter();
      case "restarting": {
        const { reason, stuck } = params as { reason: string; stuck: unknown };
        if (stuck) this.stuckPlugins.push(stuck);
        return this.link.expectEnd(reason);
      }
    }
    const attachment = this.attachment ?? (await this.attached());
    signal.throwIfAborted();
    if (method === "stop") return this.stop(attachment.ctx, (params as { ifUnused: boolean }).ifUnused);
    if (method === "compact") signal.addEventListener("abort", () => this.session?.abortCompaction());
    if (method === "abort") this.runIsAborting();
    return attachment.serve(method, params, signal);
  }
}
