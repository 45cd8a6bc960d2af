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
import { Capture } from "./capture.ts";
import { Courier, type RunEvent } from "./courier.ts";
import { FOLDER, piCommand, resumeFlags } from "./installed.ts";
import { LateParts } from "./late-parts.ts";
import { HostLink, within } from "./link.ts";
import { answerForNeighbour, connectNeighbours, disconnectNeighbours } from "./neighbours.ts";
import { type Declarations, type Delivery, type Level, type MailReport, PROTOCOL } from "./protocol.ts";
import { Status } from "./status.ts";
import { lastAnswer } from "./transcript.ts";

const HELLO_WAIT_MS = 2_000;
/** How long to wait for the end of a reload, where that cannot be observed. */
const BLIND_RELOAD_WAIT_MS = 60_000;
const RUN_EVENTS = ["agent_start", "message_start", "message_end", "agent_settled"] as const;

export class Bridge {
  readonly link: HostLink;
  readonly status: Status;
  readonly revision: string | undefined;
  /** The process's own session, and not one that an extension runs inside it. */
  isMain = false;
  /** Tells this session in this process from the same session in another. */
  private readonly instance = crypto.randomUUID();
  private readonly session: AgentSession | undefined;
  private readonly courier: Courier;
  private readonly capture: Capture | undefined;
  private readonly late: LateParts;
  private readonly abandoned: () => void;
  /** Outcomes that no host has stored yet. */
  private readonly unconfirmed = new Set<MailReport>();
  private readonly awaitingAttachment: (() => void)[] = [];
  private readonly stuckPlugins: unknown[] = [];
  private attachment: Attachment | undefined;
  private start: SessionStartEvent | undefined;
  private declarations: Declarations = { tools: [], commands: [], events: [], guards: [] };
  private greeting: Promise<unknown> | undefined;
  private footer = { id: "", status: "" };
  /** A person has given this session input. */
  private used = false;
  private wantsTurns = false;
  private blindReload: NodeJS.Timeout | undefined;

  /** `abandoned` is called when the session is gone, or has reloaded without pix. */
  constructor(ctx: ExtensionContext, revision: string | undefined, abandoned: () => void) {
    const session = findAgentSession(ctx);
    const courier = new Courier(session, ctx, (report) => this.report(report));
    const capture = session && new Capture(session);
    const link = new HostLink(
      {
        started: () => this.greet(),
        failed: (reason) => this.say(`pix: ${reason}. Pi goes on; see \`pix doctor\`.`, "warning"),
        serve: (method, params, signal) => this.serve(method, params, signal),
      },
      ctx.cwd,
    );
    const hasJob = () => this.late.sharing?.job !== undefined;
    const status = new Status(ctx, { link, session, courier, hasJob, attachment: () => this.attachment });
    this.late = new LateParts({ link, status, session, capture, revision, attached: () => this.attached() });
    [this.session, this.courier, this.capture, this.link] = [session, courier, capture, link];
    [this.status, this.revision, this.abandoned] = [status, revision, abandoned];
    if (ctx.mode === "tui") process.on("exit", this.reportHangUp);
    if (!session) return;
    if (ctx.mode === "tui") queueLatePrompts(session);
    onDispose(session, abandoned);
    onLeaving(session, () => {
      courier.ending ??= "leave";
    });
    onReloadEnd(session, () => this.attachment ?? abandoned());
    // Unlike extension hooks, these come after every extension's edits and also during a reload.
    session.subscribe((event) => {
      if ((RUN_EVENTS as readonly string[]).includes(event.type)) this.observe(event as RunEvent);
      else if (/^(tool_execution_(start|end)|queue_update|compaction_|entry_appended)/.test(event.type)) {
        status.observe(event);
        status.publish();
      }
    });
  }

  async attach(pi: ExtensionAPI, ctx: ExtensionContext, start: SessionStartEvent): Promise<void> {
    clearTimeout(this.blindReload);
    this.attachment = new Attachment(pi, ctx, this.link);
    this.listen(pi);
    this.late.sharing?.attach(ctx);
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

  detach(): void {
    this.status.dialog = undefined;
    this.status.setReady(false);
    this.attachment?.dialogs.close();
    this.attachment = undefined;
    if (!this.session) this.blindReload = setTimeout(this.abandoned, BLIND_RELOAD_WAIT_MS).unref();
  }

  /** When its terminal goes, Pi can run out of work and exit before it has seen the signal. */
  private readonly reportHangUp = (): void => {
    if (!isatty(0))
      this.link.notify("shutdown", { type: "session_shutdown", reason: "quit", cause: "signal" });
  };

  async close(why: { reason: string }): Promise<void> {
    process.off("exit", this.reportHangUp);
    this.status.attention.close();
    if (this.isMain) disconnectNeighbours(why.reason === "upgrade");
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
    this.capture?.listen(pi);
    const heardInput = (isTyped: boolean) => {
      this.used ||= isTyped;
      this.courier.hops = (!isTyped && this.late.sharing?.job?.order.hops) || 0;
      this.status.publish();
    };
    pi.on("input", ({ source }) =>
      source === "extension" ? undefined : heardInput(source === "interactive"),
    );
    pi.on("user_bash", (event) => heardInput(!("fromClient" in event)));
    pi.on("turn_end", ({ turnIndex }, ctx) => {
      if (this.wantsTurns) this.link.notify("turn_end", { message: lastAnswer(ctx), turnIndex });
    });
    this.status.listen(pi);
    if (this.session) onShutdownStart(this.session, () => this.status.setReady(false));
    else for (const type of RUN_EVENTS) pi.on(type as "agent_start", (event) => this.observe(event));
  }

  private greet(): void {
    this.wantsTurns = false;
    this.late.sharing?.reset();
    this.greeting = this.attached().then(async (attachment) => {
      const reports = [...this.unconfirmed];
      // To the plugins of a restarted host, it is as after a reload.
      const start = {
        ...(this.start ?? { type: "session_start", reason: "reload" }),
        pi_args: resumeFlags(),
      };
      this.start = undefined;
      const welcome = await this.link.call<{ short_id: string; is_mail_unstored?: boolean }>("hello", {
        protocol: PROTOCOL,
        bridge: { folder: FOLDER, revision: this.revision },
        instance: this.instance,
        pid: process.pid,
        mode: attachment.ctx.mode,
        command: piCommand(),
        state: this.status.introduce(attachment),
        start,
        handover: { stuck: this.stuckPlugins, guards: this.declarations.guards },
        mail: [...this.courier.unfinished(), ...reports],
      });
      if (!welcome.is_mail_unstored) for (const report of reports) this.unconfirmed.delete(report);
      if (this.isMain) connectNeighbours(this.link);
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
        this.attachment?.ctx.signal?.addEventListener("abort", () => this.status.runIsAborting());
      } else if (event.type === "agent_settled") this.attachment?.runEnded();
    } catch {
      // The context went stale. Mail must still be accounted for.
    }
    this.status.observe(event as AgentSessionEvent);
    this.courier.observe(event);
    if (event.type === "agent_start" || event.type === "agent_settled") this.status.publish();
  }

  private report(report: MailReport): void {
    // First the state, so that whoever hears of an answer finds the session idle.
    this.status.publish();
    if (["answered", "failed", "aborted"].includes(report.state)) this.unconfirmed.add(report);
    this.link.call("mail", report).then(
      () => this.unconfirmed.delete(report),
      () => {},
    );
  }

  private deliver(delivery: Delivery): Promise<void> | undefined {
    const now = this.attachment;
    if (now && delivery.when.includes(this.status.activity()))
      return this.courier.deliver(delivery, now.pi, now.ctx);
    this.report({ ids: [delivery.id], state: "returned" });
    return undefined;
  }

  /** While Pi is busy, its reload resolves and does nothing. */
  private async reload(before: Attachment): Promise<boolean> {
    if (this.status.activity() !== "idle" || this.status.dialog !== undefined) return false;
    await before.reload();
    // First the state, so that whoever hears of the reload finds its time.
    this.status.publish();
    return this.attachment !== before;
  }

  private stop(ctx: ExtensionContext, ifUnused: boolean): "stopping" | "busy" | "used" {
    if (ifUnused && (this.used || (ctx.mode === "tui" && ctx.ui.getEditorText() !== ""))) return "used";
    if (ifUnused && (this.status.activity() !== "idle" || this.courier.unfinished().length > 0))
      return "busy";
    this.courier.ending = "stop";
    // After the reply has gone out.
    setImmediate(() => this.attachment?.quit());
    return "stopping";
  }

  private async serve(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    switch (method) {
      case "deliver":
        return this.deliver(params as Delivery);
      case "want_turns":
        this.wantsTurns = params as boolean;
        return;
      case "want_events":
        if (this.late.sharing) this.late.sharing.wantsEvents = params as boolean;
        return;
      case "capture":
      case "replay":
      case "rebuild":
      case "complete":
      case "inherit":
        return this.late.sideCall(method, params, signal);
      case "job":
      case "share":
      case "move":
      case "end_job":
      case "rpc":
        return this.late.serveClient(method, params);
      case "mark_seen":
        return this.status.attention.markSeen();
      case "request":
        return answerForNeighbour(params as Record<string, unknown>);
      case "reload":
        return this.reload(await this.attached());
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
    if (method === "abort") this.status.runIsAborting();
    return attachment.serve(method, params, signal);
  }
}
