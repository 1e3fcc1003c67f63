import { randomUUID } from "node:crypto";
import { tailLog } from "../../platform/bounded-log.ts";
import { afterAwake } from "../../platform/clock.ts";
import type { Env } from "../../platform/git/git.ts";
import { cpuTime, GRACE_MS, KILLED, supervise } from "../../platform/process.ts";
import type { Settings } from "../../settings/settings.ts";
import { bytesOf, milliseconds } from "../../text/units.ts";
import { shellQuote, tail } from "../../text/words.ts";
import type { Ended, Running } from "./place.ts";

// Runs a command on another machine or in a container. Nothing is needed there but a POSIX shell.

/**
 * Runs the command, times it, and ends all that it started. It stops when its input closes, which is how pfc cancels
 * it and what happens when pfc dies. It also stops by itself after `seconds`, in case the connection only hangs.
 */
const RUNNER = `filled= ending= mark=$1  seconds=$3 kilobytes=$4
cd "$2" || exit
clock() { echo "$(date +%s.%N)/$(cut -d' ' -f1 /proc/uptime 2>/dev/null)"; }
members() { grep -l "PFC_MARK=<$mark>" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3; }
stop() {
  trap '' TERM; kill -s TERM 0 $(members); n=0
  while [ $n -lt 10 ] && { [ ! -d /proc/1 ] || [ -n "$(members)" ]; }; do sleep 1; n=$((n + 1)); done
  kill -s KILL $(members) 0; exit 143
}
used() { for pid in $(members); do grep '^Pss_' /proc/$pid/smaps_rollup || cat /proc/$pid/status; done | awk '/^(Pss_|Rss)(Anon|Shmem)/ { sum += $2 } END { print sum + 0 }'; }
trap 'ending=1' TERM
exec 3<&0 4>&2
{ read -r _ <&3; stop; } >/dev/null 2>&1 4>&- &
input_watcher=$!
{ while sleep 1 4>&-; do
  seconds=$((seconds - 1)); [ $seconds -gt 0 ] || stop
  [ -z "$kilobytes" ] || [ "$(used)" -le "$kilobytes" ] || { echo "pfc-$mark memory" >&4; kill -s KILL $(members); }
done; } >/dev/null 2>&1 3<&- &
watcher=$!
started=$(clock)
PFC_MARK="<$mark>" sh -c "$5" </dev/null 3<&- 4>&-
status=$?
[ -z "$ending" ] || stop 2>/dev/null
for file in "$PFC_OUT"/* "$PFC_OUT"/.[!.]* "$PFC_OUT"/..?*; do [ ! -e "$file" ] && [ ! -h "$file" ] || filled=1; done
[ -n "$filled" ] || echo "pfc-$mark no outputs" >&2
echo "pfc-$mark ended $status $started $(clock)" >&2; times >&2
kill -s KILL $input_watcher $watcher $(members) 2>/dev/null; trap '' TERM; kill -s TERM 0; exit 0`;

/**
 * The milliseconds between two readings of the remote clock. A reading has two parts, and the finer one is used where
 * it works.
 */
function between(started: string, ended: string): number | undefined {
  const [from, to] = [started.split("/"), ended.split("/")];
  const part = /\.\d{9}$/.test(from[0] ?? "") ? 0 : 1;
  return from[part] ? 1000 * (Number(to[part]) - Number(from[part])) : undefined;
}

export interface RemoteRun extends Pick<Running, "signal" | "onOutput"> {
  settings: Settings;
  /** The command's directory on the other side. */
  dir: string;
  text: string;
  /** Turns `words` into a local command line that runs them on the other side, and passes stdin through. */
  argv(words: string[]): string[];
  env: Env;
}

export async function runRemotely({ settings, dir, text, argv, env, signal, onOutput }: RemoteRun): Promise<Ended> {
  const [mark, timeoutMs, bytes] = [randomUUID(), milliseconds(settings.eval_timeout), bytesOf(settings.memory_limit)];
  const limits = [Math.ceil(timeoutMs / 1000) + 60, bytes ? Math.ceil(bytes / 1024) : ""].map(String);
  const [ending, killing] = [new AbortController(), new AbortController()];
  const started = performance.now();
  const child = supervise({
    argv: argv(["sh", "-c", RUNNER, "pfc", mark, dir, ...limits, text]),
    cwd: "/",
    env,
    wrapper: [],
    signal: killing.signal,
  });
  const cancelLimit = afterAwake(timeoutMs, () => ending.abort());
  const stop = AbortSignal.any([signal, ending.signal]);
  const cancel = (): void => {
    child.stdin.end();
    setTimeout(() => killing.abort(), GRACE_MS + 5000).unref();
  };
  stop.addEventListener("abort", cancel);
  if (stop.aborted) cancel();
  const errors = tailLog(4096);
  let reporting = false;
  child.stdout.on("data", (chunk: Buffer) => onOutput(chunk, "stdout"));
  child.stderr.on("data", (chunk: Buffer) => {
    errors.write(chunk);
    const at = reporting ? 0 : chunk.indexOf(`pfc-${mark}`);
    reporting = at >= 0;
    onOutput(reporting ? chunk.subarray(0, at) : chunk, "stderr");
  });
  await child.exited.finally(cancelLimit);
  stop.removeEventListener("abort", cancel);
  const [ms, said] = [performance.now() - started, errors.tail().text];
  const [, status, from = "", to = "", times = ""] =
    new RegExp(`pfc-${mark} ended (\\d+) (\\S+) (\\S+)\\n([^]*)`).exec(said) ?? [];
  if (status === undefined && stop.aborted) return { code: 143, timedOut: ending.signal.aborted, ms };
  if (status === undefined)
    throw new Error(`the command was cut off where it ran: ${tail(said, 3) || "nothing was said"}`);
  // When a Slurm job or a container exceeds its memory limit, the command is killed with no message.
  const outOfMemory = said.includes(`pfc-${mark} memory`) || (bytes !== undefined && Number(status) === KILLED);
  return {
    code: Number(status),
    timedOut: false,
    outOfMemory,
    noOutputs: said.includes(`pfc-${mark} no outputs`),
    ms: between(from, to) ?? ms,
    cpuMs: cpuTime(times),
  };
}

export function shellLine(words: string[]): string {
  return words.map(shellQuote).join(" ");
}

export function assignments(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${value}`]));
}
