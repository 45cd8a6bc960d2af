// Finds the calls that a guard holds back in its present mode.
//
// A person can change a guard by a command or a key, as with /plan, and Pi has no way to copy that state to another
// session. So pix asks such a guard about a few made-up calls. None of them is run.

import type { AgentSession, Extension, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { within } from "./link.ts";

const TRIAL_FILE = "pix-trial.txt";
/** Each name starts with its tool's. */
const TRIALS = {
  bash: { command: `touch ${TRIAL_FILE}` },
  "bash remove": { command: `rm -rf ${TRIAL_FILE}` },
  "bash push": { command: "git push --force pix-trial" },
  "bash network": { command: "curl https://pix-trial.invalid" },
  "bash root": { command: "sudo true" },
  write: { path: TRIAL_FILE, content: "" },
  "write secret": { path: "pix-trial/.env", content: "" },
  edit: { path: TRIAL_FILE, edits: [{ oldText: "a", newText: "b" }] },
  "read secret": { path: "pix-trial/.env" },
};
const TRIAL_WAIT_MS = 2_000;
const QUESTIONS = ["confirm", "select", "input", "editor", "custom"];

type Runner = AgentSession["extensionRunner"];

export function toolOfTrial(trial: string): string {
  return trial.replace(/ .*/, "");
}

/** Made anew at each `/reload`, which starts every extension afresh. */
export class Modes {
  private readonly runner: Runner;
  private readonly extensions: Extension[];
  private readonly used = new Set<Extension>();

  /** `changed` is called after each command and key of any extension. */
  constructor(runner: Runner, extensions: Extension[], changed: () => void) {
    this.runner = runner;
    this.extensions = extensions;
    const watched =
      <A extends unknown[]>(owner: Extension | undefined, handler: (...args: A) => unknown) =>
      async (...args: A): Promise<void> => {
        if (owner) this.used.add(owner);
        try {
          await handler(...args);
        } finally {
          changed();
        }
      };
    const getCommand = runner.getCommand.bind(runner);
    runner.getCommand = (name) => {
      const command = getCommand(name);
      const owner = extensions.find(
        ({ commands }) => commands.get(command?.name ?? "")?.handler === command?.handler,
      );
      return command && { ...command, handler: watched(owner, command.handler) };
    };
    for (const extension of extensions)
      for (const shortcut of extension.shortcuts.values())
        shortcut.handler = watched(extension, shortcut.handler);
  }

  /** `asksAll` is for when a mode may have come from elsewhere: from the transcript, a flag or a setting. */
  async heldTrials(asksAll: boolean): Promise<string[]> {
    // pix's own extension stands for the Lua guards, and the host asks only those that have a command or a key.
    const mayHaveMode = (one: Extension) =>
      this.used.has(one) ||
      one.commands.has("pix") ||
      (asksAll && one.commands.size + one.shortcuts.size > 0);
    const handlers = this.extensions
      .filter(mayHaveMode)
      .flatMap(({ handlers }) => handlers.get("tool_call") ?? []);
    const held: string[] = [];
    for (const [trial, input] of Object.entries(TRIALS)) {
      for (const handler of handlers) {
        if (held.includes(trial)) break;
        const call = {
          type: "tool_call",
          toolName: toolOfTrial(trial),
          toolCallId: "pix-trial",
          input: structuredClone(input),
          isTrial: true,
        };
        if (await this.holdsBack((ctx) => handler(call, ctx))) held.push(trial);
      }
    }
    return held;
  }

  /** A guard that would ask a person, fails or hangs holds the call back too. Nothing reaches the screen. */
  private async holdsBack(ask: (ctx: ExtensionContext) => unknown): Promise<boolean> {
    let isHeld = false;
    const real = this.runner.createContext();
    const ui = new Proxy(real.ui, {
      get: (target, name) => {
        const member = Reflect.get(target, name);
        if (typeof member !== "function") return member;
        return () => {
          isHeld ||= QUESTIONS.includes(String(name));
        };
      },
    });
    const ctx = Object.create(real, { ui: { value: ui }, abort: { value() {} }, shutdown: { value() {} } });
    const asking = (async () => ask(ctx) as { block?: boolean; question?: string } | undefined)().then(
      (verdict) => Boolean(verdict?.block || verdict?.question),
      () => true,
    );
    return !(await within(TRIAL_WAIT_MS, asking)) || (await asking) || isHeld;
  }
}
