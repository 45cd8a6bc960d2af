// Most sessions never have a client or a side call, so those parts are loaded when the first one comes.

import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Aborter } from "./aborter.ts";
import type { Attachment } from "./attachment.ts";
import type { Brake } from "./brake.ts";
import type { Capture } from "./capture.ts";
import { readManifest } from "./installed.ts";
import type { JobOrder } from "./job.ts";
import type { HostLink } from "./link.ts";
import { messageOf } from "./protocol.ts";
import type { Sharing } from "./sharing.ts";
import type { Status } from "./status.ts";

interface EarlyParts {
  brake: Brake;
  link: HostLink;
  status: Status;
  session: AgentSession | undefined;
  aborter: Aborter;
  capture: Capture | undefined;
  revision: string | undefined;
  attached(): Promise<Attachment>;
}

export class LateParts {
  sharing: Sharing | undefined;
  private readonly early: EarlyParts;
  private loadingSharing: Promise<Sharing> | undefined;
  private sideCalls: Promise<typeof import("./side-calls.ts")> | undefined;

  constructor(early: EarlyParts) {
    this.early = early;
  }

  async sideCall(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    if (!this.sideCalls) this.checkFiles();
    this.sideCalls ??= import("./side-calls.ts");
    const { session, capture, link, brake } = this.early;
    const isModelCall = method !== "capture" && method !== "inherit";
    const refusal = isModelCall && !brake.isTypedRun && (await brake.refusal(signal));
    if (refusal) throw new Error(refusal);
    const [{ serve }, { pi, ctx, hiding }] = [await this.sideCalls, await this.early.attached()];
    const place = { pi, ctx, session, capture, link, hiding };
    return hiding.ownCall(() => serve(method, params, place, signal));
  }

  async serveClient(method: string, params: unknown): Promise<unknown> {
    const { status, link } = this.early;
    try {
      const sharing = await this.share();
      if (method !== "job") return await sharing.serve(method, params);
      // Returning no outcome makes the host offer the job again later.
      if (status.activity() !== "idle") return status.publish();
      return await sharing.run(params as JobOrder, () => status.publish());
    } catch (error) {
      if (method !== "rpc") throw error;
      return link.stream((params as { call: number }).call, JSON.stringify(messageOf(error)));
    }
  }

  private async share(): Promise<Sharing> {
    const { session, status, link, aborter } = this.early;
    await status.whenReady();
    if (!this.loadingSharing) {
      if (!session) throw new Error("This version of Pi does not let pix share its session.");
      this.checkFiles();
      this.loadingSharing = import("./sharing.ts").then(async ({ Sharing }) => {
        const { ctx } = await this.early.attached();
        this.sharing = new Sharing(session, link, aborter);
        this.sharing.attach(ctx);
        return this.sharing;
      });
    }
    return this.loadingSharing;
  }

  /** Refuses to load a module of a newer pix into this running bridge. */
  private checkFiles(): void {
    if (readManifest()?.revision !== this.early.revision)
      throw new Error("pix was upgraded. Run /reload in the session.");
  }
}
