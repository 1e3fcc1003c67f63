import type { EvaluationOrder } from "../api/orders.ts";
import { canPin, coresFor, coresUsed, isolationProblem } from "../machine/cpus.ts";
import { slotEnv } from "../machine/devices.ts";
import type { Channel } from "../machine/environment.ts";
import type { LaneControl } from "../machine/lane-control.ts";
import type { Hold } from "../machine/shared-machine.ts";
import { cpusOf, parseCpus, siblingsOf } from "../platform/proc.ts";
import type { Execution } from "../receipts/statement.ts";
import type { Isolation } from "../score/schemas.ts";
import { hostsOf, slotCount } from "../settings/settings.ts";

/** Lanes are paused to see how many cores the evaluator uses, but only if one run takes less than this. */
const LONGEST_PROBE_MS = 10_000;

interface Choice {
  isolation?: Isolation;
  hold?: Hold;
  /** The only cores that the evaluator may use. */
  pin?: number[];
}

/** What an evaluation on this slot must not share with another run's. */
export function thingsUsed({ settings, timing }: Pick<EvaluationOrder, "settings" | "timing">, slot: number): string[] {
  const { eval_on, eval_cpus, devices } = settings;
  const host = hostsOf(settings)[slot];
  if (host || eval_on.includes("slurm")) return host ? [`the host ${host}`] : [];
  const gpu = slotEnv(devices, slot).CUDA_VISIBLE_DEVICES;
  const timed = eval_cpus === "auto" && timing && process.platform === "linux";
  const cores = timed ? cpusOf("self") : ["auto", "shared"].includes(eval_cpus) ? [] : parseCpus(eval_cpus);
  return [...(gpu ? [`GPU ${gpu}`] : []), ...cores.map((core) => `core ${core}`)];
}

/** Decides, for each run of one evaluation, how lanes are kept from it. Both runs of a pair are treated alike. */
export class Isolator {
  private choice: Choice = {};
  private runs = 0;
  private giveBack: (() => void) | undefined;

  constructor(
    private readonly order: EvaluationOrder,
    private readonly lanes: LaneControl | undefined,
    private readonly slot: number,
  ) {}

  /** Waits until the user's other runs have left this slot's cores, GPU or host. */
  async takeTurn(channel: Pick<Channel, "show" | "signal">): Promise<void> {
    const waiting = (thing: string): void => channel.show(() => ({ waiting: `another run is using ${thing}` }));
    this.giveBack = await this.lanes?.machine.claim(thingsUsed(this.order, this.slot), waiting, channel.signal);
  }

  /** Call before each sample, with the evaluation's commands so far. */
  plan(executions: Execution[]): void {
    if (this.runs++ % 2 === 0) this.choice = this.choose(executions.filter(({ score }) => score !== undefined));
  }

  /**
   * Runs the evaluator while lanes are kept away from it. `run` gets the words, such as `taskset …`, to put before its
   * command.
   */
  async around<T>(run: (wrapper: string[]) => Promise<T>): Promise<T & { isolation?: Isolation }> {
    const { isolation, hold, pin } = this.choice;
    this.lanes?.hold(this.slot, hold);
    try {
      return { ...(await run(pin ? ["taskset", "-c", pin.join()] : [])), isolation };
    } finally {
      if (isolation === "paused") this.lanes?.hold(this.slot, undefined);
    }
  }

  release(): void {
    this.lanes?.hold(this.slot, undefined);
    this.giveBack?.();
  }

  private choose(earlier: Execution[]): Choice {
    const { settings, timing } = this.order;
    const pause: Choice = { isolation: "paused", hold: { pause: true } };
    if (settings.eval_cpus === "shared") return { isolation: timing && "shared" };
    if (settings.eval_cpus !== "auto") {
      isolationProblem(settings);
      const pin = parseCpus(settings.eval_cpus);
      return cpusOf("self").some((cpu) => !pin.includes(cpu))
        ? { isolation: "cores", hold: { off: pin }, pin }
        : { ...pause, pin };
    }
    if (!timing) return {};
    if (!this.lanes || this.lanes.sessions === 0) return { isolation: "alone" };
    if (process.platform !== "linux") return { isolation: "shared" };
    // Only a run that has the machine to itself shows how many cores it can use. Without such a run, the evaluator is
    // never pinned.
    const probing = timing.ms < LONGEST_PROBE_MS;
    if (probing && earlier.length === 0) return pause;
    const need = Math.max(timing.cores, ...earlier.map(coresUsed));
    const cores = canPin() ? coresFor(cpusOf("self"), need, this.slot, slotCount(settings), siblingsOf) : undefined;
    return cores ? { isolation: "cores", hold: { off: cores.off }, pin: probing ? cores.own : undefined } : pause;
  }
}
