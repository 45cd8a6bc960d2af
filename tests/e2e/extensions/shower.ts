// Uses every part of the interface that concerns RPC clients.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerCommand("show", {
    handler: async (_line, { ui }) => {
      ui.notify("a notice", "warning");
      ui.setStatus("shower", "a status");
      ui.setWidget("shower", ["a widget"], { placement: "belowEditor" });
      ui.setTitle("a title");
    },
  });
  pi.registerCommand("ask", {
    handler: async (_line, { ui }) => ui.notify(`answered ${await ui.confirm("Go on?", "")}`),
  });
  pi.registerCommand("break", { handler: () => Promise.reject(new Error("it broke")) });
  pi.registerCommand("relay", { handler: async (line) => pi.sendUserMessage(line) });
  pi.registerCommand("again", { handler: (_line, ctx) => ctx.reload() });
}
