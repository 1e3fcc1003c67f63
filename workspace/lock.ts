import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../platform/files.ts";
import { tryLock, type Unlock } from "../platform/lock.ts";
import { sha256 } from "../platform/sha256.ts";
import { pfcHome } from "../run/store/folder.ts";
import { Refusal } from "../text/errors.ts";

export interface WorkspaceLock {
  /** Says which run holds it, for the message that a second one gets. */
  name(runId: string): void;
  unlock: Unlock;
}

export function lockWorkspace(root: string): WorkspaceLock {
  const base = join(pfcHome(), "locks", sha256(root).slice(0, 32));
  const unlock = tryLock(`${base}.lock`);
  if (unlock) {
    writeAtomically(base, "");
    return { name: (runId) => writeAtomically(base, runId), unlock };
  }
  const holder = existsSync(base) ? readFileSync(base, "utf8") : "";
  if (!holder) throw new Refusal("Another run is just starting in this workspace. See it with pfc status.");
  throw new Refusal(`Run ${holder} holds this workspace. Wait for it, or end it with: pfc stop --run ${holder}`);
}
