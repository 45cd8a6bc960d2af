// What extensions show on the terminal, as far as it concerns RPC clients.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";

const TERMINAL_CHECK_MS = 2_000;
const PATCHED = Symbol.for("pix.shared-ui");

type Method = ((...args: unknown[]) => unknown) & { [PATCHED]?: object };

/** For each method, the fields of its `extension_ui_request`. */
const NOTICES: Record<string, (...args: never[]) => object | undefined> = {
  notify: (message: string, notifyType?: string) => ({ method: "notify", message, notifyType }),
  setStatus: (statusKey: string, statusText?: string) => ({ method: "setStatus", statusKey, statusText }),
  setWidget: (widgetKey: string, lines: unknown, options?: { placement?: string }) =>
    typeof lines === "function"
      ? undefined
      : { method: "setWidget", widgetKey, widgetLines: lines, widgetPlacement: options?.placement },
  setTitle: (title: string) => ({ method: "setTitle", title }),
  setEditorText: (text: string) => ({ method: "set_editor_text", text }),
  pasteToEditor: (text: string) => ({ method: "set_editor_text", text }),
};

/** For each dialog: what cancelling it returns, and whether its third argument takes a signal. */
const DIALOGS = {
  select: [undefined, true],
  confirm: [false, true],
  input: [undefined, true],
  editor: [undefined, false],
  custom: [undefined, false],
} as const;

export interface Audience {
  forward(request: object): void;
  isWorkingForClient(): boolean;
  /** Whether a person could see a dialog. */
  hasTerminal(): Promise<boolean>;
}

function patch(
  ui: ExtensionUIContext,
  name: string,
  audience: Audience,
  around: (original: Method) => Method,
): void {
  const methods = ui as unknown as Record<string, Method | undefined>;
  const original = methods[name];
  if (!original || original[PATCHED] === audience) return;
  methods[name] = Object.assign(around(original.bind(ui)), { [PATCHED]: audience });
}

export function shareNotices(ui: ExtensionUIContext, audience: Audience): void {
  for (const [name, fieldsOf] of Object.entries(NOTICES)) {
    patch(ui, name, audience, (show) => (...args) => {
      const fields = fieldsOf(...(args as never[]));
      if (fields) audience.forward({ type: "extension_ui_request", id: crypto.randomUUID(), ...fields });
      return show(...args);
    });
  }
}

/** A client would wait for ever on a dialog that nobody sees. */
export function cancelUnseenDialogs(ui: ExtensionUIContext, audience: Audience): void {
  for (const [name, [cancelled, takesSignal]] of Object.entries(DIALOGS)) {
    patch(ui, name, audience, (show) => async (...args) => {
      if (!audience.isWorkingForClient()) return show(...args);
      if (!(await audience.hasTerminal())) return cancelled;
      if (!takesSignal) return show(...args);
      const unseen = new AbortController();
      const options = args[2] as { signal?: AbortSignal } | undefined;
      const signal = AbortSignal.any([unseen.signal, ...(options?.signal ? [options.signal] : [])]);
      const timer = setInterval(
        async () => (await audience.hasTerminal()) || unseen.abort(),
        TERMINAL_CHECK_MS,
      );
      try {
        return await show(args[0], args[1], { ...options, signal });
      } finally {
        clearInterval(timer);
      }
    });
  }
}
