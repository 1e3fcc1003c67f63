import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";
import { hasCode } from "../text/errors.ts";

export type Unlock = () => void;

// A connection that was collected as garbage would let go of its lock.
const held = new Set<Database.Database>();

function begin(path: string, waitMs: number, statement: string): Unlock | undefined {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = ${waitMs}; ${statement}`);
  } catch (error) {
    db.close();
    if (hasCode(error, "SQLITE_BUSY")) return undefined;
    throw error;
  }
  held.add(db);
  return () => {
    if (held.delete(db)) db.exec("ROLLBACK");
    db.close();
  };
}

/** An exclusive SQLite lock, which the system releases when its process dies. Undefined if another has it. */
export function tryLock(path: string): Unlock | undefined {
  return begin(path, 300, "BEGIN EXCLUSIVE");
}

export function isLocked(path: string): boolean {
  // A read lock, so that two processes that are only checking do not block each other.
  const unlock = begin(path, 0, "BEGIN; SELECT count(*) FROM sqlite_master");
  unlock?.();
  return !unlock;
}
