// What this session may do now, and taking over the limits that no flag can give it.
// The Rust half is ../../../state/session_limits.rs.

import type {
  AgentSession,
  Extension,
  ExtensionAPI,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { endpointOf } from "./endpoint.ts";
import type { Carried, Limits } from "./frames.ts";
import { Modes, toolOfTrial } from "./modes.ts";
import { DEFAULT_TOOLS, describeFlags, ownArgs } from "./start.ts";

const READING_TOOLS = ["grep", "find", "ls"];

/** Made anew at each `/reload`, which replaces Pi's `pi` and `ctx` objects. */
export class SessionLimits {
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;
  private readonly session: AgentSession | undefined;
  private readonly extensions: Extension[] | undefined;
  private readonly modes: Modes | undefined;
  private readonly tell: (limits: Limits) => void;
  private held: string[] = [];
  /** Trials that a guard held back before this start, and does not now. Their tools are off in its place. */
  private replaced: string[] = [];
  private told = "";

  /** `tell` gets each change, for the host to store. */
  constructor(
    pi: ExtensionAPI,
    ctx: ExtensionContext,
    session: AgentSession | undefined,
    tell: (limits: Limits) => void,
  ) {
    [this.pi, this.ctx, this.session, this.tell] = [pi, ctx, session, tell];
    this.extensions = session?.resourceLoader.getExtensions().extensions;
    if (session && this.extensions)
      this.modes = new Modes(session.extensionRunner, this.extensions, () => void this.report(true));
    pi.on("model_select", () => void this.report(false));
    // A guard can also leave its mode by a dialog at the end of a run.
    pi.on("agent_settled", () => void this.report(this.held.length > 0));
  }

  /** For storing, and so without values that may be secrets. */
  stored(): Limits {
    return { ...this.describe(), secret_flags: [] };
  }

  /** For a delegate. */
  async now(): Promise<Limits> {
    const isOthers = (type: string) => !type.startsWith("pix.");
    const hasSavedState = this.ctx.sessionManager
      .getEntries()
      .some((entry) => entry.type === "custom" && isOthers(entry.customType));
    await this.findHeldCalls(hasSavedState);
    return this.describe();
  }

  /** Call it once every extension has started, since a guard may have restored its own mode by then. */
  async takeOver(carried: Carried | undefined): Promise<string[]> {
    const { taken_tools: taken = [], held_calls: held = [], reading_tools: reading = [] } = carried ?? {};
    if (held.length > 0) await this.findHeldCalls(true);
    const active = this.pi.getActiveTools();
    const isOn = (tool: string) => active.includes(tool) && !taken.includes(tool);
    this.replaced = held.filter((trial) => isOn(toolOfTrial(trial)) && !this.held.includes(trial));
    const unheld = [...new Set(this.replaced.map(toolOfTrial))];
    const kept = active.filter((tool) => !taken.includes(tool) && !unheld.includes(tool));
    // Without its shell it could not look around, as its parent can.
    const spare = unheld.includes("bash") && !ownArgs().tools ? reading : [];
    if (kept.length < active.length) this.pi.setActiveTools([...new Set([...kept, ...spare])]);
    await this.report(false);
    return unheld;
  }

  async report(asksGuards: boolean): Promise<void> {
    try {
      if (asksGuards) await this.findHeldCalls(false);
      const limits = this.stored();
      if (JSON.stringify(limits) !== this.told) this.tell(limits);
      this.told = JSON.stringify(limits);
    } catch {
      // The command has reloaded or left the session.
    }
  }

  private async findHeldCalls(asksAll: boolean): Promise<void> {
    this.held = (await this.modes?.heldTrials(asksAll || this.held.length > 0)) ?? [];
    if (this.replaced.length === 0 || !this.replaced.every((trial) => this.held.includes(trial))) return;
    // The guard is in that mode again.
    this.pi.setActiveTools([...new Set([...this.pi.getActiveTools(), ...this.replaced.map(toolOfTrial)])]);
    this.replaced = [];
  }

  private describe(): Limits {
    const { tools, excludeTools, noTools, noBuiltinTools } = ownArgs();
    const [taken, active] = [this.takenTools(), this.pi.getActiveTools()];
    // pix's own extension is the one with the `pix` command.
    const guards = this.extensions?.filter(
      ({ handlers, commands, path }) =>
        (handlers.has("tool_call") || handlers.has("tool_result")) &&
        !commands.has("pix") &&
        !path.startsWith("builtin:"),
    );
    const hasToolFlag = Boolean(tools || excludeTools || noTools || noBuiltinTools);
    const hasOwnGuard = guards?.some(({ sourceInfo }) => sourceInfo.scope === "temporary") ?? false;
    return {
      ...describeFlags(this.extensions),
      taken_tools: taken.filter((tool) => !this.replaced.map(toolOfTrial).includes(tool)),
      held_calls: [...new Set([...this.held, ...this.replaced])],
      reading_tools: READING_TOOLS.filter((tool) => active.includes(tool)),
      guards: guards?.map(({ path }) => path),
      project_extensions: (this.extensions ?? []).flatMap(({ path, sourceInfo }) =>
        sourceInfo.scope === "project" ? path : [],
      ),
      cwd: this.ctx.cwd,
      endpoint: endpointOf(this.ctx.model),
      is_narrowed: hasToolFlag || hasOwnGuard || taken.length > 0,
    };
  }

  private takenTools(): string[] {
    const [active, { noBuiltinTools }] = [this.pi.getActiveTools(), ownArgs()];
    const usual = this.pi.getAllTools().filter(({ name, exposure = "direct", sourceInfo }) => {
      if (exposure !== "direct" && exposure !== "model-only") return false;
      if (sourceInfo.source === "builtin") return noBuiltinTools || DEFAULT_TOOLS.includes(name);
      return this.session?.getToolDefinition(name)?.defaultActive !== false;
    });
    return usual.map(({ name }) => name).filter((name) => !active.includes(name));
  }
}
