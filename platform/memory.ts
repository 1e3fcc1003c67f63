import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { join } from "node:path";
import pRetry from "p-retry";
import { bytesOf, showBytes } from "../text/units.ts";
import { descendantsOf, procFile } from "./proc.ts";
import { killNow } from "./strays.ts";

// A limit on the memory of all that one command starts.

/** Without /proc, each look starts `ps`. */
const LOOK_EVERY_MS = process.platform === "linux" ? 100 : 1000;

export interface MemoryCap {
  bytes: number;
  /** Whether the kernel should enforce it. Joining a cgroup takes time, which the default must not add to every timing. */
  exact: boolean;
  /** The limit as a message gives it. */
  text: string;
}

/** The limit that the setting `memory_limit` gives on this machine. */
export function memoryCap(setting: string | undefined): MemoryCap {
  const given = bytesOf(setting);
  if (given) return { bytes: given, exact: true, text: `${setting}` };
  const bytes = Math.floor(Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 2);
  return { bytes, exact: false, text: `${showBytes(bytes)}, which by default is half of this machine's memory` };
}

export interface MemoryLimit {
  /** The words to put before the command. */
  wrapper: string[];
  /** Calls `onKill` whenever a process under `pid` has been killed for the limit. */
  watch(pid: number, onKill: () => void): void;
  end(): void;
}

/**
 * A new cgroup under pfc's own, where the user may make one that limits memory. On cgroup v2 that is rare, since a
 * group that holds processes gives its children no controller.
 */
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

interface Size {
  pid: number;
  bytes: number;
}

function sumOf(text: string, fields: RegExp): number {
  return [...text.matchAll(fields)].reduce((sum, [, kilobytes]) => sum + 1024 * Number(kilobytes), 0);
}

function totalOf(sizes: Size[]): number {
  return sizes.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Forked processes share pages, and only Pss counts those once. It is slow to read, so it is read only over `limit`. */
function sizesInProc(top: number, limit: number): Size[] {
  const resident = descendantsOf(top).map((pid) => ({
    pid,
    bytes: sumOf(procFile(pid, "status"), /^Rss(?:Anon|Shmem):\s*(\d+)/gm),
  }));
  if (totalOf(resident) <= limit) return resident;
  return resident.map(({ pid, bytes }) => {
    const shares = sumOf(procFile(pid, "smaps_rollup"), /^Pss_(?:Anon|Shmem):\s*(\d+)/gm);
    // A process that has just ended has no shares, and holds nothing. One that may not be inspected still does.
    return { pid, bytes: shares || (procFile(pid, "status").includes("RssAnon") ? bytes : 0) };
  });
}

/** The resident sizes of `top` and all below it, for a system with no /proc. */
export function sizesFromPs(top: number): Size[] {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" });
  const rows = [...`${stdout}`.matchAll(/(\d+) +(\d+) +(\d+)/g)].map((row) => row.slice(1).map(Number));
  const found = rows.filter(([pid]) => pid === top);
  for (const [pid] of found) found.push(...rows.filter(([, parent]) => parent === pid));
  return found.map(([pid = 0, , kilobytes = 0]) => ({ pid, bytes: 1024 * kilobytes }));
}

/** Kills the largest process under `pid` if together they are over the limit, as the kernel does in a cgroup. */
function killLargest(pid: number, limit: number): boolean {
  // While the whole machine uses less, no process needs a look.
  if (totalmem() - freemem() <= limit) return false;
  const sizes = process.platform === "linux" ? sizesInProc(pid, limit) : sizesFromPs(pid);
  const [largest] = sizes.sort((one, other) => other.bytes - one.bytes);
  if (!largest || totalOf(sizes) <= limit) return false;
  killNow(largest.pid);
  return true;
}

export function limitMemory({ bytes, exact }: MemoryCap): MemoryLimit {
  const cgroup = exact ? newCgroup(bytes) : undefined;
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
