// Jobs and RPC clients on a running session.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { alternate, figure, hyperfine, median, run, target, time } from "./measure.ts";
import { withSession } from "./pi.ts";

const CLIENTS = 50;
const STREAMS = {
  "2,000 deltas, 1 ms apart": "@stream 2000\n@pause 1",
  "10,000 deltas at once": "@stream 10000",
};

type Client = ChildProcessByStdio<Writable, Readable, null>;

async function roundTrip(client: Client): Promise<void> {
  client.stdin.write('{"type":"get_state"}\n');
  await once(client.stdout, "data");
}

async function attach(program: string, ...args: string[]): Promise<Client> {
  const client = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  await roundTrip(client);
  return client;
}

async function detach(clients: Client[]): Promise<void> {
  await Promise.all(clients.map((client) => client.stdin.end() && once(client, "close")));
}

async function roundTrips(client: Client): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 500; round++) times.push(await time(() => roundTrip(client)));
  return median(times) * 1000;
}

/** The clients' output is read, and thrown away. */
async function streamTo(count: number, script: string): Promise<number> {
  run("pix", "clear", "bench");
  const clients = await Promise.all(Array.from({ length: count }, () => attach("pix", "rpc", "bench")));
  for (const client of clients) client.stdout.resume();
  const sending = () => once(spawn("pix", ["send", "bench", script, "--wait"], { stdio: "ignore" }), "close");
  const elapsed = await time(sending);
  await detach(clients);
  return elapsed;
}

export async function share(): Promise<void> {
  await withSession(async () => {
    run("pix", "prompt", "bench", "hello");
    copyFileSync(run("pix", "eval", "pix.sessions.get('bench').file"), "copy.jsonl");
    const printing = await alternate(
      5,
      () => hyperfine("pix prompt bench hello", 5, "sleep 0.1", 1),
      () => hyperfine("env PIX_DISABLE=1 pi -p --session ./copy.jsonl hello", 2, undefined, 0),
    );
    figure("pi -p --session", printing.second, "ms");
    figure("pix prompt", printing.first, "ms");
    target("pix prompt is faster by", printing.ratio, "×", "at least", 15);

    const [own, shared] = [
      await attach("env", "PIX_DISABLE=1", "pi", "--mode", "rpc"),
      await attach("pix", "rpc", "bench"),
    ];
    const trips = await alternate(
      15,
      () => roundTrips(own),
      () => roundTrips(shared),
    );
    await detach([own, shared]);
    figure("get_state, pi --mode rpc", trips.first, "µs");
    figure("get_state, pix rpc", trips.second, "µs");
    target("it takes", trips.ratio, "×", "at most", 4);

    for (const [label, script] of Object.entries(STREAMS)) {
      const streams = await alternate(
        7,
        () => streamTo(0, script),
        () => streamTo(CLIENTS, script),
      );
      figure(`${label}, no client`, streams.first, "ms");
      figure(`with ${CLIENTS} clients`, streams.second, "ms");
      target("it takes", streams.ratio, "×", "at most", 1.2);
    }
  });
}
