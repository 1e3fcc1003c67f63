import { readdirSync, readFileSync, readlinkSync } from "node:fs";

// What Linux's /proc says of other processes. Any of them may end meanwhile, and then reads as empty.

function orNothing<T>(read: () => T, nothing: T): T {
  try {
    return read();
  } catch {
    return nothing;
  }
}

export function procFile(pid: number | "self", name: string): string {
  return orNothing(() => readFileSync(`/proc/${pid}/${name}`, "latin1"), "");
}

export function allPids(): number[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

export function statusField(pid: number | "self", field: string): string {
  return new RegExp(`^${field}:\\s*(.*)`, "m").exec(procFile(pid, "status"))?.[1] ?? "";
}

/** `pid`, its children, theirs, and so on. */
export function descendantsOf(pid: number): number[] {
  const parents = allPids().map((one) => [one, Number(/\) \S (\d+)/.exec(procFile(one, "stat"))?.[1])] as const);
  const found = [pid];
  for (const parent of found) found.push(...parents.flatMap(([one, above]) => (above === parent ? [one] : [])));
  return found;
}

/** Reads a list such as `0,2-3`. */
export function parseCpus(list: string): number[] {
  return [...list.matchAll(/(\d+)(?:-(\d+))?/g)].flatMap(([, first, last = first]) =>
    Array.from({ length: Math.max(0, Number(last) - Number(first) + 1) }, (_, index) => Number(first) + index),
  );
}

export function cpusOf(pid: number | "self"): number[] {
  return parseCpus(statusField(pid, "Cpus_allowed_list"));
}

/** The hardware threads of the core that `cpu` is on. */
export function siblingsOf(cpu: number): number[] {
  return orNothing(
    () => parseCpus(readFileSync(`/sys/devices/system/cpu/cpu${cpu}/topology/thread_siblings_list`, "utf8")),
    [cpu],
  );
}

/** Whether it has a TCP connection that is open or being opened. */
export function isConnected(pid: number): boolean {
  const links = orNothing(() => readdirSync(`/proc/${pid}/fd`), []).map((fd) =>
    orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ""),
  );
  const sockets = links.flatMap((link) => /^socket:\[(\d+)\]/.exec(link)?.[1] ?? []);
  if (sockets.length === 0) return false;
  const rows = `${procFile(pid, "net/tcp")}${procFile(pid, "net/tcp6")}`
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  return rows.some(
    ([, , , state, , , , , , inode = ""]) => (state === "01" || state === "02") && sockets.includes(inode),
  );
}
