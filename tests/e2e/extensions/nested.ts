// Runs a second session inside Pi's process, as sub-agent extensions do.

import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export default function (pi) {
  const sessions = [];
  pi.registerCommand("nest", {
    handler: async () => {
      const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
      session.setSessionName("inner");
      await session.bindExtensions({});
      sessions.push(session);
    },
  });
  pi.registerCommand("unnest", { handler: async () => sessions.pop().dispose() });
}
