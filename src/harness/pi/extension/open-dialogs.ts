// The dialogs that any extension has open in this Pi, so that a person can answer them from elsewhere.

import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import { eitherSignal } from "./link.ts";

/** The Rust half is `Dialog` in ../../../state/session.rs. */
interface DialogFacts {
  id: string;
  kind: "confirm" | "select" | "input" | "editor" | "custom";
  title?: string;
  message?: string;
  options?: string[];
}

/** For a select, `value` is the option's position from 0. Null cancels. */
export interface DialogAnswer {
  id: string;
  value: boolean | number | string | null;
}

interface OpenDialog {
  facts: DialogFacts;
  answer?: (value: DialogAnswer["value"]) => void;
}

/** A key that comes this soon after an answer from elsewhere was meant for the dialog that has gone. */
const LATE_KEY_MS = 1_000;

export class OpenDialogs {
  private answeredElsewhereAt = Number.NEGATIVE_INFINITY;
  /** Pi shows the last one. */
  private open: OpenDialog[] = [];
  private readonly changed: () => void;

  constructor(changed: () => void) {
    this.changed = changed;
  }

  shown(): DialogFacts | undefined {
    return this.open.at(-1)?.facts;
  }

  /** A reload takes the dialogs off the screen without ending them. */
  forget(): void {
    this.open = [];
  }

  answer({ id, value }: DialogAnswer): void {
    const dialog = this.open.find(({ facts }) => facts.id === id);
    if (!dialog) throw new Error(`the dialog ${id} is no longer open, so nothing was answered`);
    if (!dialog.answer) throw new Error("this dialog can only be answered in its own terminal");
    dialog.answer(value);
    this.answeredElsewhereAt = performance.now();
  }

  /** All extensions share one `ui` object, which a reload replaces. */
  watch(ui: ExtensionUIContext, isHeadless: boolean): void {
    const { select, confirm, input, editor, custom } = ui;
    ui.onTerminalInput((data) => (this.isLateKey(data) ? { consume: true } : undefined));
    ui.confirm = (title, message, given) =>
      this.answerable(
        { kind: "confirm", title, message },
        given,
        (options) => confirm(title, message, options),
        (value) => value === true,
      );
    ui.select = (title, items, given) =>
      this.answerable(
        { kind: "select", title, options: items },
        given,
        (options) => select(title, items, options),
        (value) => {
          if (value !== null && (typeof value !== "number" || !(value in items)))
            throw new Error("the dialog has no such option");
          return value === null ? undefined : items[value];
        },
      );
    ui.input = (title, hint, given) =>
      this.answerable(
        { kind: "input", title, message: hint },
        given,
        (options) => input(title, hint, options),
        (value) => (value === null ? undefined : String(value)),
      );
    // Without a terminal nobody could close an editor, so it becomes a question that `pix answer` can take.
    ui.editor = (title, text) =>
      isHeadless ? ui.input(title, text) : this.track({ kind: "editor", title }, () => editor(title, text));
    ui.custom = (factory, options) => this.track({ kind: "custom" }, () => custom(factory, options));
  }

  /** Escape and Ctrl+C approve nothing. */
  private isLateKey(data: string): boolean {
    if (performance.now() - this.answeredElsewhereAt > LATE_KEY_MS) return false;
    return this.open.length > 0 && !matchesKey(data, "escape") && !matchesKey(data, "ctrl+c");
  }

  private async answerable<T>(
    facts: Omit<DialogFacts, "id">,
    given: ExtensionUIDialogOptions | undefined,
    show: (options: ExtensionUIDialogOptions) => Promise<T>,
    resultOf: (value: DialogAnswer["value"]) => T,
  ): Promise<T> {
    const closing = new AbortController();
    const signal = eitherSignal(closing.signal, given?.signal);
    let elsewhere: { result: T } | undefined;
    const here = await this.track(
      facts,
      () => show({ ...given, signal }),
      (value) => {
        if (elsewhere) throw new Error("the dialog has been answered already");
        elsewhere = { result: resultOf(value) };
        closing.abort();
      },
    );
    return elsewhere ? elsewhere.result : here;
  }

  private async track<T>(
    facts: Omit<DialogFacts, "id">,
    show: () => Promise<T>,
    answer?: OpenDialog["answer"],
  ): Promise<T> {
    // Extensions in JavaScript pass whatever they like.
    const text = (value: unknown) => (value === undefined || value === null ? undefined : String(value));
    const options = Array.isArray(facts.options) ? facts.options.map(String) : undefined;
    const id = crypto.randomUUID().slice(0, 8);
    const dialog = {
      facts: { id, kind: facts.kind, title: text(facts.title), message: text(facts.message), options },
      answer,
    };
    this.open.push(dialog);
    try {
      const shown = show();
      // After Pi's own event for it, from which pix learns that the session waits for a person.
      setImmediate(this.changed);
      return await shown;
    } finally {
      this.open = this.open.filter((other) => other !== dialog);
      this.changed();
    }
  }
}
