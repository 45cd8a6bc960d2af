// A real host, which splices for a bridge that this script plays.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";

export async function startHost() {
  const child = spawn("pix", ["host"], { stdio: ["pipe", "pipe", "inherit"] });
  const write = (frame) => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const pending = new Map();
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, result, error } = JSON.parse(line);
    if (method && id) write({ id, result: null });
    else if (!method) pending.get(id)[error ? "reject" : "resolve"](error ? new Error(error) : result);
  });
  const call = (method, params) => {
    const id = pending.size + 1;
    pending.set(id, Promise.withResolvers());
    write({ id, method, params });
    return pending.get(id).promise;
  };
  const session = {
    id: "catalogue",
    cwd: "/",
    messages: 0,
    cost: 0,
    tokens: {},
    started_at: 0,
    updated_at: 0,
  };
  await call("hello", {
    protocol: 1,
    bridge: { folder: "/nowhere" },
    instance: "catalogue",
    pid: process.pid,
    mode: "rpc",
    state: { activity: "idle", steered: false, session },
    mail: [],
    start: {},
    started: {},
    handover: { stuck: [], guards: [] },
  });
  const socket = connect(`${process.env.HOME}/.local/state/pix/live/${child.pid}.sock`);
  return {
    link: { call, callWhileAlive: call },
    async inherit(capture) {
      socket.write(`${JSON.stringify({ type: "inherit", note: "", capture })}\n`);
      await once(socket, "data");
    },
    async close() {
      socket.end();
      child.stdin.end();
      await once(child, "close");
    },
  };
}
