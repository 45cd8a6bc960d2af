// Keeps a run from starting, for which Pi's extension API has no way.

import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "./display.ts";

/** Made anew at each `/reload`, which replaces Pi's runner of extensions. */
export class Veto {
  private readonly ctx: ExtensionContext;
  private readonly canRefuse: boolean;
  private reason: string | undefined;
  /** The latest input, if a person typed it. */
  private typed: string | undefined;

  /** `refused` is called once Pi has given the run up, which no event reports. */
  constructor(
    pi: ExtensionAPI,
    ctx: ExtensionContext,
    session: AgentSession | undefined,
    refused: () => void,
  ) {
    this.ctx = ctx;
    pi.on("input", ({ source, text }) => {
      this.typed = source === "interactive" ? text : undefined;
    });
    const runner = session?.extensionRunner;
    this.canRefuse = typeof runner?.emitBeforeAgentStart === "function";
    if (!runner || !this.canRefuse) return;
    // Pi swallows what a handler throws. An error from here fails the prompt before it is in the transcript.
    const emit = runner.emitBeforeAgentStart.bind(runner);
    runner.emitBeforeAgentStart = async (...args) => {
      const typed = this.typed;
      this.typed = undefined;
      const prepared = await emit(...args);
      const reason = this.reason;
      if (reason === undefined) return prepared;
      this.reason = undefined;
      this.giveBack(typed);
      setImmediate(refused);
      throw new Error(printable(reason));
    };
  }

  /** Call it while the run is being prepared. */
  refuse(reason: string): void {
    if (this.canRefuse) this.reason = reason;
    else {
      this.ctx.ui.notify(printable(reason), "error");
      this.ctx.abort();
    }
  }

  /** For an input that a handler of Pi's event `input` is about to swallow. */
  refuseInput(reason: string): void {
    this.ctx.ui.notify(printable(reason), "error");
    this.giveBack(this.typed);
  }

  private giveBack(typed: string | undefined): void {
    const { ui, mode } = this.ctx;
    if (typed && mode === "tui") ui.setEditorText([typed, ui.getEditorText()].filter(Boolean).join("\n\n"));
  }
}
