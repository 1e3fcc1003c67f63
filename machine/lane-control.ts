import { spawn, spawnSync } from "node:child_process";
import type { Writable } from "node:stream";
import { awakeMs } from "../platform/clock.ts";
import { allPids, cpusOf, isConnected, procFile, statusField } from "../platform/proc.ts";
import { WATCHER } from "../platform/process.ts";
import { signalNow, TAG } from "../platform/strays.ts";
import { type Hold, SharedMachine } from "./shared-machine.ts";

const LOOK_EVERY_MS = 200;

// This script reads a line of process ids at each pause. If pfc dies, it wakes the processes of the last line.
const WAKER = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -CONT $pids';

/** Keeps this worker's lanes away from any run's timings, by pausing their commands or moving them to other cores. Linux only. */
export class LaneControl {
  /** When lanes were last paused. A paused agent must not be taken for an idle one. */
  pausedAt = Number.NEGATIVE_INFINITY;
  /** The sessions that are running here. */
  sessions = 0;
  private readonly holds = new Map<number, Hold>();
  private readonly paused = new Set<number>();
  private inLane = new Map<number, boolean>();
  private moved = false;
  private timer: NodeJS.Timeout | undefined;
  private waker: Writable | undefined;

  /** `clis` are the agent programs, which are never paused. */
  constructor(
    private readonly clis: string[],
    readonly machine = new SharedMachine(),
  ) {
    if (process.platform !== "linux") return;
    machine.onHolds(() => this.apply());
    this.apply();
  }

  /**
   * Sets or ends what one slot asks of the lanes. While it lasts, it also applies to processes that the lanes start.
   */
  hold(slot: number, hold: Hold | undefined): void {
    if (JSON.stringify(hold) === JSON.stringify(this.holds.get(slot))) return;
    if (hold) this.holds.set(slot, hold);
    else this.holds.delete(slot);
    this.machine.publish([...this.holds.values()]);
    this.apply();
  }

  private apply(): void {
    const holds = [...this.holds.values(), ...this.machine.othersHolds()];
    clearTimeout(this.timer);
    if (holds.length > 0) this.timer = setTimeout(() => this.apply(), LOOK_EVERY_MS).unref();
    const pausing = holds.some((hold) => "pause" in hold);
    if (pausing || this.paused.size > 0) this.pausedAt = awakeMs();
    // A process can fork between being found and being stopped.
    if (pausing) for (let round = 0; round < 5 && this.pauseMore(); round++);
    else this.wake();
    const off = holds.flatMap((hold) => ("off" in hold ? hold.off : []));
    if (off.length > 0 || (this.moved && !pausing)) this.moveOff(off);
  }

  /**
   * The processes of all lanes. They are recognised by their environment variables or, if those were cleared, by their
   * parent.
   */
  private lanePids(): number[] {
    const [earlier, now] = [this.inLane, new Map<number, boolean>()];
    for (const pid of allPids()) {
      const isLane = (): boolean => {
        const variables = procFile(pid, "environ");
        const own = variables.includes(`${TAG}=${process.env[TAG]}<`) && variables.includes("PFC_PURPOSE=");
        return own || now.get(Number(statusField(pid, "PPid"))) === true;
      };
      now.set(pid, earlier.get(pid) ?? isLane());
    }
    this.inLane = now;
    return [...now].flatMap(([pid, lane]) => (lane ? [pid] : []));
  }

  /**
   * Three kinds of process are never paused: the agent's CLI, anything with a network connection, and the watcher that
   * ends a lane when pfc dies.
   */
  private mayPause(pid: number): boolean {
    const words = procFile(pid, "cmdline").split("\0");
    const names = words.slice(0, 2).map((word) => word.replace(/^.*\/|\.\w+$/g, ""));
    return (
      !words.includes(WATCHER) &&
      !names.some((name) => name === "bwrap" || this.clis.includes(name)) &&
      !isConnected(pid)
    );
  }

  private pauseMore(): boolean {
    const more = this.lanePids().filter((pid) => !this.paused.has(pid) && this.mayPause(pid));
    if (more.length === 0) return false;
    for (const pid of more) this.paused.add(pid);
    this.tellWaker();
    for (const pid of more) signalNow(pid, "SIGSTOP");
    return true;
  }

  private wake(): void {
    if (this.paused.size === 0) return;
    for (const pid of this.paused) signalNow(pid, "SIGCONT");
    this.paused.clear();
    this.tellWaker();
  }

  private tellWaker(): void {
    this.waker ??= spawn("/bin/sh", ["-c", WAKER], { detached: true, stdio: ["pipe", "ignore", "ignore"], env: {} })
      .on("error", () => {})
      .stdin.on("error", () => {});
    this.waker.write(`${[...this.paused].join(" ")}\n`);
  }

  private moveOff(off: number[]): void {
    const left = cpusOf("self").filter((cpu) => !off.includes(cpu));
    const misplaced = this.lanePids().filter((pid) => cpusOf(pid).join() !== left.join());
    this.moved = off.length > 0;
    if (misplaced.length === 0 || left.length === 0) return;
    spawnSync(
      "/bin/sh",
      ["-c", 'for pid; do taskset -a -p -c "$0" "$pid"; done', left.join(), ...misplaced.map(String)],
      { stdio: "ignore" },
    );
  }
}
