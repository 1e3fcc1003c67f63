import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pRetry from "p-retry";
import { descendantsOf, procFile, statusField } from "./proc.ts";
import { killNow } from "./strays.ts";

// A limit on the memory of all that one command starts. Linux only.

const LOOK_EVERY_MS = 100;

export interface MemoryLimit {
  /** The words to put before the command. */
  wrapper: string[];
  /** Calls `onKill` whenever a process under `pid` has been killed for the limit. */
  watch(pid: number, onKill: () => void): void;
  end(): void;
}

/** A new cgroup under pfc's own, where the user may make one that limits memory. */
function newCgroup(bytes: number): { dir: string; events: string } | undefined {
  const own = procFile("self", "cgroup");
  const [old, unified] = [/^\d+:memory:(.*)/m.exec(own)?.[1], /^0::(.*)/m.exec(own)?.[1]];
  const dir = join("/sys/fs/cgroup", old ? `memory/${old}` : (unified ?? ""), `pfc-${randomUUID()}`);
  const [limit, swap] = old
    ? ["memory.limit_in_bytes", "memory.memsw.limit_in_bytes"]
    : ["memory.max", "memory.swap.max"];
  try {
    mkdirSync(dir);
    writeFileSync(join(dir, limit), `${bytes}`, { flag: "r+" });
    if (existsSync(join(dir, swap))) writeFileSync(join(dir, swap), `${old ? bytes : 0}`);
    return { dir, events: join(dir, old ? "memory.oom_control" : "memory.events") };
  } catch {
    if (existsSync(dir)) rmdirSync(dir);
    return undefined;
  }
}

/** Kills the largest process under `pid` if together they are over the limit, as the kernel does in a cgroup. */
function killLargest(pid: number, bytes: number): boolean {
  const kilobytes = (one: number): number =>
    ["RssAnon", "RssShmem"].reduce((sum, field) => sum + (Number.parseInt(statusField(one, field), 10) || 0), 0);
  const sizes = descendantsOf(pid)
    .map((one) => ({ pid: one, size: 1024 * kilobytes(one) }))
    .sort((one, other) => other.size - one.size);
  if (!sizes[0] || sizes.reduce((sum, { size }) => sum + size, 0) <= bytes) return false;
  killNow(sizes[0].pid);
  return true;
}

export function limitMemory(
  bytes: number,
  cgroup: ReturnType<typeof newCgroup> | null = newCgroup(bytes),
): MemoryLimit {
  let [kills, look] = [0, (): void => {}];
  let timer: NodeJS.Timeout | undefined;
  const cgroupKilled = (events: string): boolean => {
    const before = kills;
    kills = Number(/^oom_kill (\d+)/m.exec(readFileSync(events, "utf8"))?.[1] ?? 0);
    return kills > before;
  };
  return {
    wrapper: cgroup ? ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', join(cgroup.dir, "cgroup.procs")] : [],
    watch(pid, onKill): void {
      look = (): void => void ((cgroup ? cgroupKilled(cgroup.events) : killLargest(pid, bytes)) && onKill());
      timer = setInterval(look, LOOK_EVERY_MS);
    },
    end(): void {
      clearInterval(timer);
      if (!cgroup) return;
      look();
      // The cgroup's last processes may still be exiting.
      void pRetry(() => rmdirSync(cgroup.dir), { retries: 5, minTimeout: 50 }).catch(() => {});
    },
  };
}
