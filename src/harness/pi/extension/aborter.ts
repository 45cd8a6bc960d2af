// Ends a run as Escape would, also one that waits in a dialog, and keeps pix's steers out of the person's editor.

import type { AgentSession, ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Deliveries } from "./deliveries.ts";
import { eitherSignal } from "./link.ts";

/** Most runs end within this time. One that does not may be waiting in a dialog. */
const DIALOG_CHECK_MS = 150;
const ESCAPE_KEY = "\x1b";

export class Aborter {
  private readonly session: AgentSession | undefined;
  private readonly deliveries: Deliveries;
  /** For each dialog that opened during a run, and is still open. */
  private readonly dialogs = new Set<AbortController>();
  private dialogCheck: NodeJS.Timeout | undefined;

  constructor(session: AgentSession | undefined, deliveries: Deliveries) {
    this.session = session;
    this.deliveries = deliveries;
  }

  /** From an abort until its run has ended. */
  get isUnderway(): boolean {
    return this.dialogCheck !== undefined;
  }

  abort(ctx: ExtensionContext): void {
    this.closeDialogsUntilSettled();
    const { session } = this;
    if (!session) {
      ctx.abort();
      return;
    }
    // Pi's terminal clears its queue, and puts what it held in the editor.
    const { clearQueue } = session;
    session.clearQueue = () => {
      const { steering, followUp } = clearQueue.call(session);
      const isOthers = (text: string) => !this.deliveries.recall(text);
      return { steering: steering.filter(isOthers), followUp: followUp.filter(isOthers) };
    };
    try {
      ctx.abort();
    } finally {
      session.clearQueue = clearQueue;
    }
  }

  /** An abort alone leaves a dialog open, and the run waits for it. */
  closeDialogsUntilSettled(): void {
    if (!this.hasRun()) return;
    this.dialogCheck ??= setInterval(() => {
      if (!this.hasRun()) this.runEnded();
      else [...this.dialogs].at(-1)?.abort();
    }, DIALOG_CHECK_MS).unref();
  }

  runEnded(): void {
    clearInterval(this.dialogCheck);
    this.dialogCheck = undefined;
  }

  /** All extensions share one `ui` object, which a reload replaces. */
  watchDialogs({ ui, hasUI, mode }: ExtensionContext): void {
    if (!hasUI) return;
    const { select, confirm, input, editor, custom } = ui;
    const until = <Options extends { signal?: AbortSignal }>(closed: AbortSignal, options?: Options) => ({
      ...options,
      signal: eitherSignal(closed, options?.signal),
    });
    ui.select = (title, items, options) =>
      this.closable((closed) => select(title, items, until(closed, options)));
    ui.confirm = (title, text, options) =>
      this.closable((closed) => confirm(title, text, until(closed, options)));
    ui.input = (title, hint, options) =>
      this.closable((closed) => input(title, hint, until(closed, options)));
    ui.editor = (title, text) =>
      this.closable(
        (closed) =>
          new Promise((resolve, reject) => {
            editor(title, text).then(resolve, reject);
            closed.addEventListener("abort", () => {
              // This dialog takes no signal, so only its own key removes it from the screen.
              if (mode === "tui") process.stdin.emit("data", ESCAPE_KEY);
              resolve(undefined);
            });
          }),
      );
    ui.custom = ((factory, options) =>
      this.closable((closed) =>
        custom((tui, theme, keys, done) => {
          closed.addEventListener("abort", () => done(undefined as never));
          return factory(tui, theme, keys, done);
        }, options),
      )) as ExtensionUIContext["custom"];
  }

  private async closable<T>(show: (closed: AbortSignal) => Promise<T>): Promise<T> {
    const dialog = new AbortController();
    if (this.hasRun()) this.dialogs.add(dialog);
    dialog.signal.addEventListener("abort", () => this.dialogs.delete(dialog));
    try {
      return await show(dialog.signal);
    } finally {
      this.dialogs.delete(dialog);
    }
  }

  /** Pi is streaming already while extensions prepare a run. */
  private hasRun(): boolean {
    return this.deliveries.inRun || this.session?.isStreaming === true;
  }
}
