// Takes the session-control extension's place: its flag, its tool and command names, and its socket.

import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { createInterface } from "node:readline";

const folder = `${homedir()}/.pi/session-control`;

export default function (pi) {
  pi.registerFlag("session-control", { type: "boolean" });
  for (const name of ["send_to_session", "list_sessions"]) {
    const execute = async () => ({ content: [{ type: "text", text: "from the extension" }] });
    pi.registerTool({
      name,
      label: name,
      description: name,
      parameters: { type: "object", properties: {} },
      execute,
    });
  }
  pi.registerCommand("control-sessions", { handler: async () => {} });

  const listeners = [];
  let last = null;
  let close = () => {};
  const write = (socket, record) => socket.write(`${JSON.stringify(record)}\n`);

  pi.on("turn_end", ({ message, turnIndex }) => {
    last = { role: "assistant", content: message.content[0].text, timestamp: message.timestamp };
    const event = { type: "event", event: "turn_end", data: { message: last, turnIndex } };
    for (const socket of listeners.splice(0)) write(socket, event);
  });

  function serve(socket) {
    socket.on("error", () => {});
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        const { type, message } = JSON.parse(line);
        if (type === "send") pi.sendUserMessage(message, { deliverAs: "steer" });
        if (type === "subscribe") listeners.push(socket);
        const data = { send: { delivered: true }, subscribe: {}, get_message: { message: last } }[type];
        const outcome = data
          ? { success: true, data }
          : { success: false, error: `Unsupported command: ${type}` };
        write(socket, { type: "response", command: type, ...outcome });
      });
  }

  pi.on("session_start", async (_event, ctx) => {
    if (!pi.getFlag("session-control")) return;
    const socket = `${ctx.sessionManager.getSessionId()}.sock`;
    const paths = [`${folder}/${socket}`, `${folder}/${pi.getSessionName()}.alias`];
    const remove = () => paths.map((path) => rmSync(path, { force: true }));
    mkdirSync(folder, { recursive: true });
    remove();
    const server = createServer(serve);
    await new Promise((resolve) => server.listen(paths[0], resolve));
    symlinkSync(socket, paths[1]);
    close = () => server.close() && remove();
  });
  pi.on("session_shutdown", () => close());
}
