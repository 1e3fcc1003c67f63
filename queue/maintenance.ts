import { messageOf } from "../platform/errors.ts";
import type { Git } from "../platform/git.ts";
import type { Runtime } from "./runtime.ts";

const EVERY_EVENTS = 2000;

/** Packs loose objects and joins small packs. It locks no ref and drops no object, so no push waits for it. */
export async function repack(git: Git): Promise<void> {
  await git.run(["repack", "--quiet", "-d", "-n", "--geometric=2", "--threads=1", "--no-write-bitmap-index"]);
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
