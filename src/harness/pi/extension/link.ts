// The host process: starts it, exchanges frames with it, and starts it again when it dies.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import type { Frame } from "./frames.ts";
import { findBinary } from "./installed.ts";
import { messageOf } from "./protocol.ts";

const FIRST_RESTART_MS = 50;
const SLOWEST_RESTART_MS = 30_000;
const HEALTHY_AFTER_MS = 2_000;
const EXIT_WAIT_MS = 2_000;
const HEARTBEAT_MS = 4_000;
/** A streamed answer's deltas are gathered for this long, so that clients cost Pi little. */
const GATHER_MS = 15;

interface LinkOwner {
  /** A new host runs, and knows nothing yet. */
  started(): void;
  /** Said once for a series of failures. */
  failed(reason: string): void;
  serve(method: string, params: unknown, signal: AbortSignal): unknown;
}

interface CallOptions {
  signal?: AbortSignal | undefined;
  onProgress?: (text: string) => void;
}

interface Pending extends CallOptions {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export class HostLink {
  private readonly owner: LinkOwner;
  private readonly cwd: string;
  private readonly pending = new Map<number, Pending>();
  private readonly serving = new Map<number, AbortController>();
  private child: ChildProcessWithoutNullStreams | undefined;
  private lastId = 0;
  private failures = 0;
  private closed = false;
  private lastWords = "";
  private readonly gathered = new Map<string | number, string[]>();
  private gathering: NodeJS.Timeout | undefined;

  constructor(owner: LinkOwner, cwd: string) {
    this.owner = owner;
    this.cwd = cwd;
  }

  start(): void {
    if (this.closed) return;
    const startedAt = Date.now();
    let child: ChildProcessWithoutNullStreams;
    try {
      // Detached: Ctrl+Z and Ctrl+C in Pi's terminal must not reach the host.
      child = spawn(findBinary(), ["host"], { cwd: existsSync(this.cwd) ? this.cwd : "/", detached: true });
    } catch (error) {
      this.lost(messageOf(error), startedAt);
      return;
    }
    this.child = child;
    this.lastWords = "";
    const ended = (how: string) => {
      if (this.child === child) this.lost(this.lastWords.trim().replace(/^error: /, "") || how, startedAt);
    };
    child.on("error", (error) => ended(`its host did not start (${error.message})`));
    child.on("close", (code, signal) => ended(`its host stopped (${signal ?? `exit code ${code}`})`));
    // Without free descriptors there are no pipes, and the error event follows.
    if (!child.stdout) return;
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.lastWords = (this.lastWords + text).slice(0, 1_000);
    });
    let partial = "";
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) if (this.child === child) this.receive(line);
    });
    // The host never keeps Pi running; a pending call holds a timer of its own.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref();
    this.owner.started();
  }

  notify(method: string, params?: unknown): void {
    this.write({ method, params });
  }

  /** Passes on one of Pi's own records as JSON text, in order with everything else. */
  stream(channel: "all" | "job" | number, record: string, mayWait = false): void {
    if (!this.gathered.get(channel)?.push(record)) this.gathered.set(channel, [record]);
    if (mayWait) this.gathering ??= setTimeout(() => this.write(), GATHER_MS);
    else this.write();
  }

  call<T>(method: string, params: unknown, options: CallOptions = {}): Promise<T> {
    if (!this.child) return Promise.reject(new Error("pix's host is not running. Run `pix doctor`."));
    const id = ++this.lastId;
    const cancel = () => {
      this.notify("cancel", { id });
      this.pending.get(id)?.reject(options.signal?.reason);
    };
    const keepAlive = setInterval(() => {}, 2 ** 30);
    return new Promise<T>((resolve, reject) => {
      options.signal?.throwIfAborted();
      options.signal?.addEventListener("abort", cancel);
      this.pending.set(id, { ...options, resolve: resolve as Pending["resolve"], reject });
      this.write({ id, method, params });
    }).finally(() => {
      clearInterval(keepAlive);
      options.signal?.removeEventListener("abort", cancel);
      this.pending.delete(id);
    });
  }

  /** For a call that may take any time, but must not hang Pi on a host that has frozen. */
  callWhileAlive<T>(method: string, params: unknown, options: CallOptions = {}): Promise<T> {
    const frozen = new AbortController();
    let unanswered = 0;
    // Missed pings are counted and not timed, because the clock also runs while Pi is suspended.
    const heartbeat = setInterval(() => {
      if (++unanswered > 2) frozen.abort(new Error("pix's host is not responding."));
      const heard = () => {
        unanswered = 0;
      };
      this.call("ping", null, { signal: frozen.signal }).then(heard, () => {});
    }, HEARTBEAT_MS);
    const signal = eitherSignal(frozen.signal, options.signal);
    return this.call<T>(method, params, { ...options, signal }).finally(() => clearInterval(heartbeat));
  }

  /** The host is about to end by its own will. */
  expectEnd(reason: string): void {
    this.lastWords = reason;
  }

  /** Resolves once the host has cleaned up and gone, or has had its time to. */
  async close(why: object): Promise<void> {
    this.closed = true;
    const child = this.child;
    if (!child?.stdin) return;
    this.notify("shutdown", why);
    await within(EXIT_WAIT_MS, new Promise((resolve) => child.once("close", resolve)));
    child.stdin.end();
  }

  private write(frame?: Frame): void {
    clearTimeout(this.gathering);
    this.gathering = undefined;
    let text = "";
    for (const [channel, records] of this.gathered) text += `${channel} ${records.join("\x1e")}\n`;
    this.gathered.clear();
    this.child?.stdin?.write(frame ? `${text}${JSON.stringify(frame)}\n` : text);
  }

  private receive(line: string): void {
    try {
      const { id, method, params, result, error, deadline } = JSON.parse(line) as Frame;
      const about = params as { id: number; text: string };
      if (method === "cancel") this.serving.get(about.id)?.abort();
      else if (method === "progress") this.pending.get(about.id)?.onProgress?.(about.text);
      else if (method === undefined) {
        const call = this.pending.get(id ?? 0);
        if (error === undefined) call?.resolve(result);
        else call?.reject(new Error(error));
      }
      // A call that sat in the pipe while Pi was suspended is dropped, since its caller has given up.
      else if (deadline === undefined || Date.now() < deadline) void this.serve(id, method, params);
    } catch {
      // Not a frame of ours. Pi must not suffer from it.
    }
  }

  private async serve(id: number | undefined, method: string, params: unknown): Promise<void> {
    const child = this.child;
    const controller = new AbortController();
    if (id !== undefined) this.serving.set(id, controller);
    let reply: Frame;
    try {
      reply = { id, result: (await this.owner.serve(method, params, controller.signal)) ?? null };
    } catch (error) {
      reply = { id, error: messageOf(error) };
    }
    if (id === undefined || this.child !== child) return;
    this.serving.delete(id);
    this.write(reply);
  }

  private lost(reason: string, startedAt: number): void {
    this.child = undefined;
    for (const call of this.pending.values()) call.reject(new Error(`pix: ${reason}`));
    for (const controller of this.serving.values()) controller.abort();
    this.serving.clear();
    if (this.closed) return;
    if (Date.now() - startedAt > HEALTHY_AFTER_MS) this.failures = 0;
    if (this.failures === 0) this.owner.failed(reason);
    const delay = Math.min(FIRST_RESTART_MS * 2 ** this.failures++, SLOWEST_RESTART_MS);
    setTimeout(() => this.start(), delay).unref();
  }
}

/** Whether `work` settled in time. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  const done = () => true;
  return Promise.race([work.then(done, done), late]).finally(() => clearTimeout(timer));
}

/** Aborts when either does. */
export function eitherSignal(own: AbortSignal, given: AbortSignal | undefined): AbortSignal {
  return given ? AbortSignal.any([own, given]) : own;
}
