import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { afterAwake } from "./clock.ts";
import type { Env } from "./git/git.ts";
import { killNow, killStrays, TAG, withTag } from "./strays.ts";

export interface Launch {
  argv: string[];
  cwd: string;
  env: Env;
  wrapper: string[];
  signal: AbortSignal;
  extraOutput?: boolean;
}

export interface Supervised {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Descriptor 4, which only a launch with `extraOutput` has. */
  extra?: Readable;
  /** The exit status, 128 + n after signal n. Settles once all the process started is dead too. */
  exited: Promise<number>;
}

export const KILLED: number = 128 + constants.signals.SIGKILL;

// Descriptor 3 closes when pfc dies, even by `kill -9`, and the watcher then kills the group.
export const WATCHER = '( (read -r _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 & ); exec "$@" 3<&-';

/** Starts a process whose whole tree ends when it exits, when `signal` aborts, or when pfc dies. */
export function supervise({ argv, cwd, env, wrapper, signal, extraOutput }: Launch): Supervised {
  const tag = randomUUID();
  const child = spawn("/bin/sh", ["-c", WATCHER, "pfc", ...wrapper, ...argv], {
    cwd,
    env: { ...env, PWD: cwd, [TAG]: withTag(tag) },
    detached: true,
    stdio: extraOutput ? ["pipe", "pipe", "pipe", "pipe", "pipe"] : ["pipe", "pipe", "pipe", "pipe"],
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
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    extra: child.stdio[4] as Readable | undefined,
    exited,
  };
}

export interface ShellRun extends Omit<Launch, "argv"> {
  timeoutMs: number;
  onOutput(chunk: Buffer, stream: "stdout" | "stderr"): void;
}

// Node cannot tell one child's processor time, and the shell's `times` can.
const TIMED = '/bin/sh -c "$1" 4>&-; status=$?; times >&4; exit $status';

function cpuTime(times: string): number | undefined {
  const children = [...times.matchAll(/(\d+)m([\d.,]+)s/g)].slice(2, 4);
  const seconds = children.reduce(
    (sum, [, minutes, rest = ""]) => sum + 60 * Number(minutes) + Number(rest.replace(",", ".")),
    0,
  );
  return children.length === 2 ? Math.round(1000 * seconds) : undefined;
}

/** Runs a user's shell command to its end, with no input. */
export async function runShell(
  command: string,
  run: ShellRun,
): Promise<{ code: number; timedOut: boolean; cpuMs?: number }> {
  const limit = new AbortController();
  const cancelLimit = afterAwake(run.timeoutMs, () => limit.abort());
  const signal = AbortSignal.any([run.signal, limit.signal]);
  const child = supervise({ ...run, argv: ["/bin/sh", "-c", TIMED, "pfc", command], signal, extraOutput: true });
  let times = "";
  child.stdin.end();
  child.stdout.on("data", (chunk: Buffer) => run.onOutput(chunk, "stdout"));
  child.stderr.on("data", (chunk: Buffer) => run.onOutput(chunk, "stderr"));
  child.extra
    ?.on("error", () => {})
    .on("data", (chunk: Buffer) => {
      times += chunk;
    });
  const code = await child.exited.finally(cancelLimit);
  return { code, timedOut: limit.signal.aborted, cpuMs: cpuTime(times) };
}
