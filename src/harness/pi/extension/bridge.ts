// One session's connection to its host. It outlives `/reload`; the `pi` and `ctx` that it uses do not.
//
// It decides whether a person typed a prompt, and with deliveries.ts the session's count of hops.

import { isatty } from "node:tty";
import type {
  AgentSession,
  AgentSessionEvent,
  ExtensionAPI,
  ExtensionContext,
  InputSource,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { Aborter } from "./aborter.ts";
import {
  findAgentSession,
  onDispose,
  onLeaving,
  onReloadEnd,
  onShutdownStart,
  queueLatePrompts,
} from "./agent-session.ts";
import { markFollowUps, type RunEvent } from "./answers.ts";
import { Attachment } from "./attachment.ts";
import { Brake } from "./brake.ts";
import { Capture } from "./capture.ts";
import { Deliveries } from "./deliveries.ts";
import { guardQueue } from "./display.ts";
import type { Carried, Hello, MailReport, Protocol, Tier, Welcome } from "./frames.ts";
import { isHeadless, runFirstPrompts, watchForKill } from "./headless.ts";
import { HostCalls } from "./host-calls.ts";
import { checkHostFiles } from "./host-files.ts";
import { FOLDER, piCommand } from "./installed.ts";
import { LateParts } from "./late-parts.ts";
import { lineage } from "./lineage.ts";
import { HostLink, within } from "./link.ts";
import { connectNeighbours, disconnectNeighbours } from "./neighbours.ts";
import type { Level } from "./protocol.ts";
import { describeModel } from "./start.ts";
import { Status } from "./status.ts";
import { setTitlePrefix } from "./terminal.ts";
import { lastAnswer } from "./transcript.ts";

const PROTOCOL: Protocol = 1;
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
  /** The session whose extension runs this one as a subagent. */
  owner: string | undefined;
  /** Tells this session in this process from the same session in another. */
  private readonly instance = crypto.randomUUID();
  private readonly terms = lineage.terms;
  private readonly session: AgentSession | undefined;
  private readonly deliveries: Deliveries;
  private readonly aborter: Aborter;
  private readonly capture: Capture | undefined;
  private readonly brake: Brake;
  private readonly late: LateParts;
  private readonly calls: HostCalls;
  private readonly abandoned: () => void;
  private readonly wasKilled: () => boolean;
  /** Outcomes that no host has stored yet. */
  private readonly unconfirmed = new Set<MailReport>();
  private readonly awaitingAttachment: (() => void)[] = [];
  private attachment: Attachment | undefined;
  private start: SessionStartEvent | undefined;
  private greeting: Promise<unknown> | undefined;
  private label = "";
  private stopFileCheck: (() => void) | undefined;
  private blindReload: NodeJS.Timeout | undefined;

  /** `abandoned` is called when the session is gone, or has reloaded without pix. */
  constructor(ctx: ExtensionContext, revision: string | undefined, abandoned: () => void) {
    // They are the budget of the process's first session, so later sessions must not get them.
    lineage.terms = undefined;
    const session = findAgentSession(ctx);
    const deliveries = new Deliveries(session, ctx, (report) => this.report(report));
    const aborter = new Aborter(session, deliveries);
    const capture = session && new Capture(session);
    const link = new HostLink(
      {
        started: () => this.greet(),
        failed: (reason) => this.say(`pix: ${reason}. Pi goes on; see \`pix doctor\`.`, "warning"),
        serve: (method, params, signal) => this.calls.serve(method, params, signal),
      },
      ctx.cwd,
    );
    const hasJob = () => this.late.sharing?.job !== undefined;
    const status = new Status(ctx, {
      link,
      session,
      deliveries,
      aborter,
      hasJob,
      isTypedRun: () => this.brake.isTypedRun,
      attachment: () => this.attachment,
    });
    this.brake = new Brake(session, this.terms, {
      link,
      publish: () => status.publish(),
      isTyped: (source, inputCtx) => this.isTyped(source, inputCtx),
    });
    this.late = new LateParts({
      brake: this.brake,
      link,
      status,
      session,
      aborter,
      capture,
      revision,
      attached: () => this.attached(),
    });
    this.calls = new HostCalls({
      link,
      session,
      status,
      deliveries,
      aborter,
      brake: this.brake,
      late: this.late,
      attachment: () => this.attachment,
      attached: () => this.attached(),
      report: (report) => this.report(report),
      show: () => this.show(),
    });
    [this.session, this.deliveries, this.aborter] = [session, deliveries, aborter];
    [this.capture, this.link] = [capture, link];
    [this.status, this.revision, this.abandoned] = [status, revision, abandoned];
    // When a person quits, Pi gives the terminal back first. On a signal it does so last.
    this.wasKilled = isHeadless(ctx) ? watchForKill() : () => process.stdin.isRaw;
    if (ctx.mode === "tui") process.on("exit", this.reportHangUp);
    if (!session) return;
    if (ctx.mode === "tui") {
      queueLatePrompts(session);
      guardQueue(session);
    }
    markFollowUps(session);
    onDispose(session, abandoned);
    onLeaving(session, () => {
      deliveries.ending ??= "leave";
    });
    onReloadEnd(session, () => this.attachment ?? abandoned());
    // Unlike extension hooks, these come after every extension's edits and also during a reload.
    session.subscribe((event) => {
      status.stirredAt = performance.now();
      if ((RUN_EVENTS as readonly string[]).includes(event.type)) this.observe(event as RunEvent);
      else if (
        /^(tool_execution_(start|end)|queue_update|compaction_|auto_retry_|entry_appended)/.test(event.type)
      ) {
        status.observe(event);
        status.publish();
      }
    });
  }

  async attach(pi: ExtensionAPI, ctx: ExtensionContext, start: SessionStartEvent): Promise<void> {
    clearTimeout(this.blindReload);
    this.attachment = new Attachment(pi, ctx, {
      link: this.link,
      session: this.session,
      runRefused: () => {
        if (!this.session?.isStreaming) this.deliveries.settleUndelivered();
        this.status.publish();
      },
      isOwnRun: () => this.deliveries.unfinished().length > 0 || this.late.sharing?.job !== undefined,
    });
    this.listen(pi);
    this.aborter.watchDialogs(ctx);
    if (ctx.hasUI) this.status.openDialogs.watch(ctx.ui, isHeadless(ctx));
    this.late.sharing?.attach(ctx);
    for (const resume of this.awaitingAttachment.splice(0)) resume();
    if (this.greeting) {
      this.attachment.declare(this.calls.declarations, false);
      this.show();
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

  /** Call it once every extension has started. */
  async takeOver(carried: Carried | undefined): Promise<void> {
    const unheld = (await this.attachment?.limits.takeOver(carried)) ?? [];
    if (unheld.length > 0)
      this.say(
        `pix: ${unheld.join(", ")} switched off, in place of a guard's mode that this session had. Choose that mode again to undo this.`,
        "info",
      );
  }

  runFirstPrompts(): void {
    if (this.session) runFirstPrompts(this.session).catch((error) => console.error(error));
  }

  detach(): void {
    this.status.dialog = undefined;
    this.status.openDialogs.forget();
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
    // Its wrapper stays on Pi's agent after an upgrade, when the new bridge's brake takes over.
    this.brake.isCapped = false;
    this.stopFileCheck?.();
    if (this.isMain) disconnectNeighbours(why.reason === "upgrade");
    const cause =
      this.wasKilled() && why.reason === "quit" && this.deliveries.ending !== "stop" ? "signal" : undefined;
    // After a hang-up there is no terminal to write to.
    if (this.isMain && isatty(1)) setTitlePrefix("");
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
    this.brake.listen(pi);
    const heardInput = (isTyped: boolean) => {
      this.calls.isUsed ||= isTyped;
      this.deliveries.hops = (!isTyped && this.late.sharing?.job?.order.hops) || 0;
      this.status.publish();
    };
    pi.on("input", ({ source }) =>
      source === "extension" ? undefined : heardInput(source === "interactive"),
    );
    pi.on("user_bash", (event) => heardInput(!("fromClient" in event)));
    pi.on("model_select", async ({ model }) => {
      // If the host is down, the next one works it out.
      this.calls.declarations.tier = undefined;
      const told = this.link.call<Tier>("model", describeModel(model)).then((tier) => {
        this.calls.declarations.tier = tier;
      });
      await within(HELLO_WAIT_MS, told);
    });
    pi.on("turn_end", ({ turnIndex }, ctx) => {
      if (this.calls.wantsTurns) this.link.notify("turn_end", { message: lastAnswer(ctx), turnIndex });
    });
    this.status.listen(pi);
    if (this.session) onShutdownStart(this.session, () => this.status.setReady(false));
    else for (const type of RUN_EVENTS) pi.on(type as "agent_start", (event) => this.observe(event));
  }

  /** Pi calls a prompt from its command line `interactive` too, and one from `pix prompt` comes as `rpc`. */
  private isTyped(source: InputSource, { mode }: ExtensionContext): boolean {
    const job = this.late.sharing?.job;
    if (source === "extension" || this.owner !== undefined) return false;
    if (source === "rpc") return !job || job.order.rpc !== undefined;
    return mode === "tui" ? this.status.attention.hasHadKeys || !process.env.PIX_WINDOW : isatty(0);
  }

  private greet(): void {
    this.calls.wantsTurns = false;
    this.late.sharing?.reset();
    this.greeting = this.attached().then(async (attachment) => {
      const reports = [...this.unconfirmed];
      // To the plugins of a restarted host, it is as after a reload.
      const event = this.start ?? { type: "session_start", reason: "reload" };
      const started = attachment.limits.stored();
      const { guards, tier } = this.calls.declarations;
      this.start = undefined;
      const welcome = await this.link.call<Welcome>("hello", {
        protocol: PROTOCOL,
        bridge: { folder: FOLDER, revision: this.revision },
        instance: this.instance,
        pid: process.pid,
        mode: attachment.ctx.mode,
        command: piCommand(),
        state: this.status.introduce(attachment),
        start: { ...event, pi_args: started.flags },
        started,
        owner: this.owner,
        terms: this.terms,
        handover: {
          stuck: this.calls.stuckPlugins,
          guards,
          tier,
          model: describeModel(attachment.ctx.model),
        },
        mail: [...this.deliveries.unfinished(), ...reports],
      } satisfies Hello);
      if (!welcome.is_mail_unstored) for (const report of reports) this.unconfirmed.delete(report);
      this.stopFileCheck?.();
      this.stopFileCheck = checkHostFiles(welcome.files, () => this.link.notify("mend"));
      if (this.isMain) connectNeighbours(this.link);
      this.label = `pix ${welcome.short_id}`;
      this.show();
    });
    // The link reports a host that fails.
    this.greeting.catch(() => {});
  }

  private show(): void {
    this.attachment?.screen.show(this.label, this.calls.shown);
  }

  private observe(event: RunEvent): void {
    try {
      if (event.type === "agent_start") {
        this.attachment?.ctx.signal?.addEventListener("abort", () => this.status.runIsAborting());
        // Pi forgets an abort that came while extensions were preparing the run.
        if (this.aborter.isUnderway && this.attachment) this.aborter.abort(this.attachment.ctx);
      } else if (event.type === "agent_settled") {
        this.aborter.runEnded();
        this.attachment?.runEnded();
      }
    } catch {
      // The context went stale. Mail must still be accounted for.
    }
    this.status.observe(event as AgentSessionEvent);
    this.deliveries.observe(event);
    if (event.type === "message_start" && event.message.role === "user")
      this.brake.promptBegins(this.deliveries.isWritingMail);
    if (event.type === "agent_start" || event.type === "agent_settled") this.status.publish();
    if (event.type === "agent_settled") this.brake.runEnded();
  }

  private report(report: MailReport): void {
    // First the state, so that whoever hears of an answer finds the session idle. A returned message must be
    // back in its place before that.
    if (report.state !== "returned") this.status.publish();
    if (["answered", "failed", "aborted"].includes(report.state)) this.unconfirmed.add(report);
    this.link.call("mail", report).then(
      () => this.unconfirmed.delete(report),
      () => {},
    );
  }
}
