// Drives a session with Pi's own RpcClient: node rpc-client.ts SHIM TARGET

import { RpcClient } from "@earendil-works/pi-coding-agent";

const client = new RpcClient({ cliPath: process.argv[2], args: [process.argv[3] ?? ""] });
await client.start();
const events = await client.promptAndWait("@say from the client");
const seen = [
  events.at(-1)?.type,
  await client.getLastAssistantText(),
  (await client.getState()).sessionName,
];
await client.stop();
console.log(seen.join(", "));
