import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { userEnv } from "../../machine/environment.ts";
import { writeAtomically } from "../../platform/files.ts";
import { TAG } from "../../platform/strays.ts";
import { shellLine } from "./remote-command.ts";

// What pfc starts elsewhere is written down first, with the command that ends it. That command is run when pfc is done
// with it, when pfc dies, or after a crash of the whole machine, when a worker next starts in that folder.

const RUN_ONCE = 'read -r _; [ ! -e "$1" ] || sh "$1"; rm -f "$1"';

export interface Undo {
  run(): Promise<void>;
  /** Drops the cleanup, because the job or container has ended by itself. */
  forget(): void;
}

function watcherOf(path: string): Undo {
  // The watcher lacks the variable by which pfc finds its own processes, so that a resume does not kill it before it
  // has cleaned up.
  const watcher = spawn("/bin/sh", ["-c", RUN_ONCE, "pfc", path], {
    detached: true,
    cwd: "/",
    stdio: ["pipe", "ignore", "ignore"],
    env: { ...userEnv(), [TAG]: undefined },
  });
  const over = once(watcher, "exit");
  watcher.stdin.on("error", () => {});
  return {
    run: async (): Promise<void> => {
      watcher.stdin.end();
      await over;
    },
    forget: (): void => {
      rmSync(path, { force: true });
      watcher.stdin.end();
    },
  };
}

export function writeUndo(dir: string, words: string[]): Undo {
  const path = join(dir, "undo", `${randomUUID()}.sh`);
  mkdirSync(dirname(path), { recursive: true });
  writeAtomically(path, `${shellLine(words)}\n`, 0o600);
  return watcherOf(path);
}

export async function undoLeftovers(dir: string): Promise<void> {
  const folder = join(dir, "undo");
  await Promise.all((existsSync(folder) ? readdirSync(folder) : []).map((name) => watcherOf(join(folder, name)).run()));
}
