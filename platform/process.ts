import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { afterAwake, awakeMs } from "./clock.ts";
import type { Env } from "./git/git.ts";
import { limitMemory, type MemoryCap } from "./memory.ts";
import { descendantsOf, procFile, statusField } from "./proc.ts";
import { killNow, killStrays, signalNow, TAG, tagged, withTag } from "./strays.ts";

export interface Launch {
  argv: string[];
  cwd: string;
  env: Env;
  wrapper: string[];
  signal: AbortSignal;
  extraOutput?: boolean;
  /**
   * A limit on the memory of all its processes together. When they exceed it, the largest is killed, and `onKill` is
   * called.
   */
  memory?: MemoryCap & { onKill(): void };
}

export interface Supervised {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Descriptor 4, which only a launch with `extraOutput` has. */
  extra?: Readable;
  /** The exit status, 128 + n after signal n. Settles once all the process started is dead too. */
  exited: Promise<number>;
  /** Those of its processes that are alive, apart from the sandbox and pfc's own shells. */
  members(): number[];
}

/** How long a command has between SIGTERM and SIGKILL. */
export const GRACE_MS = 10_000;

export const KILLED: number = 128 + constants.signals.SIGKILL;

// Descriptor 3 closes when pfc dies, even by `kill -9`, and the watcher then kills the group.
export const WATCHER = '( (read -r _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 & ); exec "$@" 3<&-';

/** Starts a process whose whole tree ends when it exits, when `signal` aborts, or when pfc dies. */
export function supervise({ argv, cwd, env, wrapper, signal, extraOutput, memory }: Launch): Supervised {
  const tag = randomUUID();
  const limit = memory && limitMemory(memory);
  const child = spawn("/bin/sh", ["-c", WATCHER, "pfc", ...(limit?.wrapper ?? []), ...wrapper, ...argv], {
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
  if (memory && child.pid !== undefined) limit?.watch(child.pid, memory.onKill);
  child.stdin.on("error", () => {});
  child.stdio[3]?.on("error", () => {});

  const exited = new Promise<number>((resolve, reject) => {
    child.on("error", reject);
    child.on("exit", (code, cause) => {
      kill();
      // bubblewrap's process namespace needs no search: nothing in it outlives its first process.
      if (!wrapper.includes("bwrap")) killStrays(tag);
      // A process that could not be killed may still hold the pipes open.
      const giveUp = setTimeout(() => child.stdio.forEach((pipe) => void pipe?.destroy()), 2000);
      child.on("close", () => {
        clearTimeout(giveUp);
        resolve(code ?? 128 + constants.signals[cause ?? "SIGKILL"]);
      });
    });
  }).finally(() => {
    signal.removeEventListener("abort", kill);
    limit?.end();
  });
  const members = (): number[] => {
    const below = process.platform === "linux" && child.pid !== undefined ? descendantsOf(child.pid) : [];
    const isPfcs = (words: string[]): boolean =>
      words[0] === "bwrap" || words.includes(WATCHER) || words.includes(TIMED);
    return [...new Set([...below, ...tagged(tag)])].filter(
      (pid) =>
        pid !== child.pid &&
        !isPfcs(procFile(pid, "cmdline").split("\0")) &&
        !statusField(pid, "State").startsWith("Z"),
    );
  };
  return {
    members,
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    extra: child.stdio[4] as Readable | undefined,
    exited,
  };
}

export interface ShellRun extends Omit<Launch, "argv" | "memory"> {
  memory?: MemoryCap;
  timeoutMs: number;
  onOutput(chunk: Buffer, stream: "stdout" | "stderr"): void;
}

// Node cannot tell one child's processor time, and the shell's `times` can. A command that was cancelled may leave
// processes that are still saving their work, so the shell keeps the sandbox open until pfc closes its input.
const TIMED = '/bin/sh -c "$1" </dev/null 4>&-; status=$?; times >&4; exec 4>&-; read -r _; exit $status';

export function cpuTime(times: string): number | undefined {
  const children = [...times.matchAll(/(\d+)m([\d.,]+)s/g)].slice(2, 4);
  const seconds = children.reduce(
    (sum, [, minutes, rest = ""]) => sum + 60 * Number(minutes) + Number(rest.replace(",", ".")),
    0,
  );
  return children.length === 2 ? Math.round(1000 * seconds) : undefined;
}

async function endGently(child: Supervised): Promise<void> {
  for (const pid of child.members()) {
    signalNow(pid, "SIGTERM");
    signalNow(pid, "SIGCONT");
  }
  for (const due = awakeMs() + GRACE_MS; awakeMs() < due && child.members().length > 0; ) await delay(50);
}

/** Runs a user's shell command to its end, with no input. When it is cancelled or times out, it gets SIGTERM first. */
export async function runShell(
  command: string,
  run: ShellRun,
): Promise<{ code: number; timedOut: boolean; outOfMemory: boolean; ms: number; cpuMs?: number }> {
  const [limit, killing] = [new AbortController(), new AbortController()];
  const cancelLimit = afterAwake(run.timeoutMs, () => limit.abort());
  const stop = AbortSignal.any([run.signal, limit.signal]);
  let [times, outOfMemory, ms] = ["", false, 0];
  const onKill = (): void => {
    outOfMemory = true;
    killing.abort();
  };
  const started = performance.now();
  const memory = run.memory && { ...run.memory, onKill };
  const child = supervise({
    ...run,
    argv: ["/bin/sh", "-c", TIMED, "pfc", command],
    signal: killing.signal,
    extraOutput: true,
    memory,
  });
  const end = (): void => void endGently(child).finally(() => killing.abort());
  stop.addEventListener("abort", end);
  if (stop.aborted) killing.abort();
  child.stdout.on("data", (chunk: Buffer) => run.onOutput(chunk, "stdout"));
  child.stderr.on("data", (chunk: Buffer) => run.onOutput(chunk, "stderr"));
  child.extra
    ?.on("error", () => {})
    .on("data", (chunk: Buffer) => {
      times += chunk;
      ms ||= performance.now() - started;
      if (!stop.aborted) child.stdin.end();
    });
  const code = await child.exited.finally(cancelLimit);
  stop.removeEventListener("abort", end);
  return {
    code,
    timedOut: limit.signal.aborted,
    outOfMemory,
    ms: ms || performance.now() - started,
    cpuMs: cpuTime(times),
  };
}
