// `/q KIND...` opens a dialog of each kind in turn, and shows what they were answered with.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";

export default function (pi: ExtensionAPI) {
  pi.registerCommand("q", {
    handler: async (line, { ui }) => {
      const ask = {
        confirm: () => ui.confirm("Push?", `git push ${"x".repeat(300)} THE-END`),
        tall: () => ui.confirm("Push?", `${"a line\n".repeat(60)}THE-END`),
        endless: () => ui.confirm("Push?", "x".repeat(100_000)),
        // Enter arrives just as this dialog has opened.
        hasty: () => {
          setImmediate(() => process.stdin.emit("data", "\r"));
          return ui.confirm("Second?", "");
        },
        select: () => ui.select("Which?", ["Left", "3", "Right"]),
        input: () => ui.input("Name?", "a hint"),
        custom: () => ui.custom(() => new Text("a screen of its own")),
      };
      const answers = [];
      for (const kind of line.split(" ")) answers.push(await ask[kind]());
      ui.notify(`got ${JSON.stringify(answers)}`);
    },
  });
}
