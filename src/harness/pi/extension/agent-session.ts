// Reaches past Pi's extension API, for the AgentSession behind a context.
// Only it tells whether a prompt was taken, swallowed or refused, so messages need it.
//
// If a later Pi hides it, messages, `pix rpc` and `pix prompt` fail with that reason, no budget can cut a run off,
// and side calls and forks are rebuilt from the transcript. `pix doctor` runs probe.ts to tell.

import { AgentSession, AgentSessionRuntime, type ExtensionContext } from "@earendil-works/pi-coding-agent";

const NEEDED = ["prompt", "subscribe", "getSteeringMessages", "clearQueue", "dispose", "reload"] as const;

/** `ctx.isIdle()` reads the session's `isIdle`, so for the length of that call the getter notes its owner. */
export function findAgentSession(ctx: ExtensionContext): AgentSession | undefined {
  const prototype = AgentSession?.prototype;
  const original = prototype && Object.getOwnPropertyDescriptor(prototype, "isIdle");
  if (!original?.get || !original.configurable) return undefined;
  const seen: AgentSession[] = [];
  Object.defineProperty(prototype, "isIdle", {
    configurable: true,
    get(this: AgentSession) {
      seen.push(this);
      return original.get?.call(this);
    },
  });
  try {
    ctx.isIdle();
  } finally {
    Object.defineProperty(prototype, "isIdle", original);
  }
  const isWhole = (session: AgentSession) =>
    NEEDED.every((name) => typeof session[name] === "function") &&
    typeof session.agent?.followUp === "function";
  return seen.find(isWhole);
}

/** A program that embeds Pi may dispose of a session without any event. */
export function onDispose(session: AgentSession, listener: () => void): void {
  const dispose = session.dispose.bind(session);
  session.dispose = () => {
    listener();
    dispose();
  };
}

/** Extensions hear of a shutdown one after another, and those before ours may take their time. */
export function onShutdownStart({ extensionRunner: runner }: AgentSession, listener: () => void): void {
  const emit = runner.emit.bind(runner);
  runner.emit = (event) => {
    if (event.type === "session_shutdown") listener();
    return emit(event);
  };
}

/** An extension that a reload drops hears nothing of its end. */
export function onReloadEnd(session: AgentSession, listener: () => void): void {
  const reload = session.reload.bind(session);
  session.reload = (...args) => reload(...args).finally(listener);
}

const LEAVING = Symbol.for("pix.leaving");

type Marked = { [LEAVING]?: () => void };
type Leave = ((this: { session: Marked }, ...args: unknown[]) => unknown) & { [LEAVING]?: true };

/** Before any event says that it quits or leaves a session, Pi aborts the run, just as Escape would. */
export function onLeaving(session: AgentSession, listener: () => void): void {
  (session as Marked)[LEAVING] = listener;
  const prototype = AgentSessionRuntime?.prototype as unknown as Record<string, Leave> | undefined;
  for (const name of ["dispose", "teardownCurrent"]) {
    const original = prototype?.[name];
    if (!prototype || !original || original[LEAVING]) continue;
    const wrapper: Leave = function (...args) {
      this.session?.[LEAVING]?.();
      return original.apply(this, args);
    };
    wrapper[LEAVING] = true;
    prototype[name] = wrapper;
  }
}

/** The terminal loses a person's prompt if a run of ours starts while Pi is still preparing it. */
export function queueLatePrompts(session: AgentSession): void {
  const prompt = session.prompt.bind(session);
  session.prompt = (text, options) =>
    prompt(
      text,
      options?.source || options?.streamingBehavior ? options : { ...options, streamingBehavior: "followUp" },
    );
}
