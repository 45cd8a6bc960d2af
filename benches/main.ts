// Run by scripts/bench.sh, inside its throwaway home. Exits 1 if a target is missed.

import { cpus } from "node:os";
import * as attended from "./attended.ts";
import * as backlog from "./backlog.ts";
import * as commands from "./commands.ts";
import * as confinement from "./confinement.ts";
import * as control from "./control.ts";
import * as delegation from "./delegation.ts";
import * as history from "./history.ts";
import * as live from "./live.ts";
import { missed } from "./measure.ts";
import * as merge from "./merge.ts";
import * as plugins from "./plugins.ts";
import * as replay from "./replay.ts";
import * as review from "./review.ts";
import * as sharing from "./sharing.ts";
import { musl } from "./static.ts";
import * as work from "./work.ts";

const all: Record<string, () => Promise<void>> = {
  ...control,
  ...commands,
  ...plugins,
  ...delegation,
  ...confinement,
  ...work,
  ...backlog,
  ...merge,
  ...review,
  ...sharing,
  ...replay,
  ...live,
  ...history,
  ...attended,
  musl,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all);
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of wanted) {
  const benchmark = all[name];
  if (!benchmark) throw new Error(`no benchmark ${name}; there are: ${Object.keys(all).join(", ")}`);
  console.log(`\n${name}`);
  await benchmark();
}
process.exit(missed.length > 0 ? 1 : 0);
