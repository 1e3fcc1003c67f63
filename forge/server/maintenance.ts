import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Git } from "../../platform/git/git.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { messageOf } from "../../text/errors.ts";

const EVERY_EVENTS = 2000;
const FOLDERS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** Packs loose objects and joins small packs. It locks no ref and drops no object, so no push waits for it. */
export async function repack(git: Git): Promise<void> {
  // Git would remove an object folder that it has emptied, and so fail a push that is about to write there.
  // Git takes a file of this name for a write in progress, and so leaves the folder in place.
  const holds = FOLDERS.map((name) => join(git.dir, "objects", name, "tmp_obj_repack"));
  await Promise.all(holds.map((hold) => mkdir(dirname(hold), { recursive: true }).then(() => writeFile(hold, ""))));
  try {
    await git.run(["repack", "--quiet", "-d", "-n", "--geometric=2", "--threads=1", "--no-write-bitmap-index"]);
  } finally {
    await Promise.all(holds.map((hold) => rm(hold, { force: true })));
  }
}

export function keepPacked(run: Runtime): void {
  let last = Promise.resolve();
  run.subscribe(({ seq }) => {
    if (seq % EVERY_EVENTS === 0)
      last = last
        .then(() => repack(run.git))
        .catch((error: unknown) => run.log.warn({ error: messageOf(error) }, "repack failed"));
  });
}
