// What other extensions find at globalThis[Symbol.for("pix")]. It outlives `/reload` and the session.

import { type HostLink, within } from "./link.ts";

const NAME = Symbol.for("pix");
const STATE = Symbol.for("pix.neighbours");
const HOST_WAIT_MS = 10_000;

type RequestHandler = (request: Record<string, unknown>) => unknown;

interface State {
  fields: Map<string, unknown>;
  handlers: Map<string, RequestHandler>;
  /** Of the process's own session, while its host runs. */
  link: PromiseWithResolvers<HostLink>;
}

const shared = globalThis as { [NAME]?: object; [STATE]?: State };
shared[STATE] ??= { fields: new Map(), handlers: new Map(), link: Promise.withResolvers() };
const state = shared[STATE];

async function tellHost(): Promise<void> {
  const link = await state.link.promise;
  link.notify("neighbours", {
    fields: Object.fromEntries(state.fields),
    requests: [...state.handlers.keys()],
  });
}

async function run(name: string, args: object): Promise<unknown> {
  const { promise: link } = state.link;
  if (!(await within(HOST_WAIT_MS, link))) throw new Error("pix's host is not running. Run `pix doctor`.");
  return (await link).callWhileAlive("value", { name, args, via: "call" });
}

export function offerApi(): void {
  shared[NAME] ??= Object.freeze({
    version: 1,
    list: () => run("sessions", { live: true, local: true }),
    send: (target: string, text: string, options: object = {}) => run("send", { ...options, target, text }),
    request: (target: string, record: object) => run("request", { target, record: JSON.stringify(record) }),
    publish(key: string, value: unknown): void {
      if (value === undefined || value === null) state.fields.delete(key);
      else state.fields.set(key, JSON.parse(JSON.stringify(value)));
      void tellHost();
    },
    handle(type: string, handler: RequestHandler): () => void {
      state.handlers.set(type, handler);
      void tellHost();
      return () => {
        if (state.handlers.get(type) === handler) state.handlers.delete(type);
        void tellHost();
      };
    },
  });
}

/** Each time that a host has started. */
export function connectNeighbours(link: HostLink): void {
  state.link.resolve(link);
  if (state.fields.size + state.handlers.size > 0) void tellHost();
}

/** The next session starts without this one's fields. */
export function disconnectNeighbours(keepsFields: boolean): void {
  state.link = Promise.withResolvers();
  if (!keepsFields) state.fields.clear();
}

export function answerForNeighbour(request: Record<string, unknown>): unknown {
  const handler = state.handlers.get(String(request.type));
  if (!handler) throw new Error(`Unsupported command: ${request.type}`);
  return handler(request);
}
