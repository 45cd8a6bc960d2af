// Uses what pix offers to other extensions.

export default function (pi) {
  const pix = () => globalThis[Symbol.for("pix")];
  pi.on("session_start", (event) => {
    pix().publish("neighbour", event.reason);
    pix().handle("roll_call", async () => (await pix().list()).map((session) => session.name).sort());
    pix().handle("pass_on", ({ to }) => pix().send(to, "passed on", { wait: true }));
  });
}
