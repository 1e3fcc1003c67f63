import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import type { Env } from "./git/git.ts";
import { killNow, killStrays, TAG, withTag } from "./strays.ts";

export interface Launch {
  argv: string[];
  cwd: string;
  env: Env;
  wrapper: string[];
  signal: AbortSignal;
}

export interface Supervised {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The exit status, 128 + n after signal n. Settles once all the process started is dead too. */
  exited: Promise<number>;
}

export const KILLED: number = 128 + constants.signals.SIGKILL;

// Descriptor 3 closes when pfc dies, even by `kill -9`, and the watcher then kills the group.
const WATCHER = '( (read -r _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 & ); exec "$@" 3<&-';

/** Starts a process whose whole tree ends when it exits, when `signal` aborts, or when pfc dies. */
export function supervise({ argv, cwd, env, wrapper, signal }: Launch): Supervised {
  const tag = randomUUID();
  const child = spawn("/bin/sh", ["-c", WATCHER, "pfc", ...wrapper, ...argv], {
    cwd,
    env: { ...env, PWD: cwd, [TAG]: withTag(tag) },
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const kill = (): void => {
    if (child.pid !== undefined) killNow(-child.pid);
  };
  signal.addEventListener("abort", kill);
  if (signal.aborted) kill();
  child.stdin.on("error", () => {});
  child.stdio[3]?.on("error", () => {});

  const exited = new Promise<number>((resolve, reject) => {
    child.on("error", reject);
    child.on("exit", (code, cause) => {
      kill();
      // The sandbox's process namespace needs no search: nothing in it outlives its first process.
      if (wrapper.length === 0) killStrays(tag);
      // A process that could not be killed may still hold the pipes open.
      const giveUp = setTimeout(() => child.stdio.forEach((pipe) => void pipe?.destroy()), 2000);
      child.on("close", () => {
        clearTimeout(giveUp);
        resolve(code ?? 128 + constants.signals[cause ?? "SIGKILL"]);
      });
    });
  }).finally(() => signal.removeEventListener("abort", kill));
  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited };
}

export interface ShellRun extends Omit<Launch, "argv"> {
  timeoutMs: number;
  onOutput(chunk: Buffer, stream: "stdout" | "stderr"): void;
}

/** Runs a user's shell command to its end, with no input. */
export async function runShell(command: string, run: ShellRun): Promise<{ code: number; timedOut: boolean }> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), run.timeoutMs);
  const signal = AbortSignal.any([run.signal, limit.signal]);
  const child = supervise({ ...run, argv: ["/bin/sh", "-c", command], signal });
  child.stdin.end();
  child.stdout.on("data", (chunk: Buffer) => run.onOutput(chunk, "stdout"));
  child.stderr.on("data", (chunk: Buffer) => run.onOutput(chunk, "stderr"));
  const code = await child.exited.finally(() => clearTimeout(timer));
  return { code, timedOut: limit.signal.aborted };
}
