// Lets a test ask Pi for its own listing, and makes a session pay in every way that it can.

import { writeFileSync } from "node:fs";
import { SessionManager } from "@earendil-works/pi-coding-agent";

const cost = { input: 0.5, output: 0, cacheRead: 0, cacheWrite: 0, total: 0.5 };
const usage = { input: 7, output: 1, cacheRead: 2, cacheWrite: 3, totalTokens: 13, cost };

export default function (pi) {
  pi.registerCommand("list-all", {
    handler: async () => writeFileSync("listed.json", JSON.stringify(await SessionManager.listAll())),
  });
  pi.registerTool({
    name: "paid",
    label: "paid",
    description: "A tool that calls a model.",
    parameters: { type: "object", properties: {} },
    execute: async () => ({ content: [{ type: "text", text: "paid" }], usage }),
  });
}
