// Tells the host when one of its files has been deleted or replaced, so that it mends them.
//
// Watching their folders would wake every session at each write of any other, so this looks once a second.

import { stat } from "node:fs/promises";
import type { HostFiles } from "./frames.ts";

const FILE_CHECK_MS = 1_000;

/** Returns a function that stops it. */
export function checkHostFiles({ record, lasting }: HostFiles, changed: () => void): () => void {
  const inodeOf = (path: string) =>
    stat(path).then(
      ({ ino }) => ino,
      () => 0,
    );
  // Undefined at first, so that the first check has the host mend whatever went missing before it.
  let before: string | undefined;
  const timer = setInterval(async () => {
    const [recordInode, ...inodes] = await Promise.all([record, ...lasting].map(inodeOf));
    if (recordInode === 0 || inodes.join() !== before) changed();
    before = inodes.join();
  }, FILE_CHECK_MS).unref();
  return () => clearInterval(timer);
}
