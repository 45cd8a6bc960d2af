// Stands for a Pi in which the bridge cannot find the AgentSession.

import { AgentSession } from "@earendil-works/pi-coding-agent";

export default function () {
  Object.defineProperty(AgentSession.prototype, "isIdle", { configurable: false });
}
