import { execFileSync } from "node:child_process";
import { allPids, procFile } from "./proc.ts";

/** Every process that pfc starts inherits this variable, so that one that left its group can be found. */
export const TAG = "PFC_MARK";

export function withTag(tag: string): string {
  return `${process.env[TAG] ?? ""}<${tag}>`;
}

export function tagged(tag: string): number[] {
  const carries = (text: string): boolean => text.includes(`<${tag}>`);
  if (process.platform === "linux") return allPids().filter((pid) => carries(procFile(pid, "environ")));
  const table = execFileSync("ps", ["-axEww", "-o", "pid=,command="], { encoding: "latin1", maxBuffer: 1 << 28 });
  return table
    .split("\n")
    .filter(carries)
    .map((row) => Number.parseInt(row, 10));
}

/** Signals a process, or a group when `pid` is negative. One that is gone already is fine. */
export function signalNow(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {}
}

export function killNow(pid: number): void {
  signalNow(pid, "SIGKILL");
}

export function killStrays(tag: string): void {
  // A process can fork between being found and being killed, so the search is repeated.
  for (let round = 0; round < 20; round++) {
    const strays = tagged(tag).filter((pid) => pid !== process.pid);
    if (strays.length === 0) return;
    strays.forEach(killNow);
  }
}
