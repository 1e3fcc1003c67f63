// The check `same` on a worker: the baseline and a change run on one seed, and must give one result.

import { randomInt } from "node:crypto";
import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { SameOrder } from "../../api/orders.ts";
import { awakeMs } from "../../platform/clock.ts";
import { removeTree } from "../../platform/files.ts";
import { type Compared, type Input, nothingCompared } from "../../run/judging/behaviour.ts";
import type { Side } from "../../score/schemas.ts";
import { shellQuote, short } from "../../text/words.ts";
import type { Checkout } from "../checkout.ts";
import { type RunContext, TreeFailure } from "../command.ts";
import { Runner } from "../runner.ts";
import { compareResults, type Outcome } from "./compare.ts";
import { outputsOf, type RunResult } from "./result.ts";

/**
 * A difference may be the baseline's own variation, so the baseline runs this often before the change is blamed. A
 * baseline that has been seen to vary gets more runs to show all of it.
 */
const BASELINE_RUNS = { steady: 3, varying: 8 };

/**
 * A baseline that prints memory which it never set repeats itself, yet no change can be held to those bytes. With this
 * setting glibc fills fresh memory with another value, so they vary. If more than `share` of the output then does, the
 * run is ignored, since leaving so much out could hide a real fault.
 */
const OTHER_MEMORY = { setting: "GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0", share: 0.01 };

/** Seeds that give nothing to compare are replaced, up to this many. */
const SPARE_SEEDS = 16;

/** A run that takes twenty times as long as the baseline's, and over a minute, is taken to hang. */
export function patienceFor(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : Math.max(60_000, 20 * ms);
}

/** Drawn on the worker as it is needed, so that no lane can foresee it. */
export function newSeed(): number {
  return randomInt(2 ** 31);
}

function isSilent({ dir }: RunResult): boolean {
  return readdirSync(dir).length === 1 && lstatSync(join(dir, "stdout")).size === 0;
}

export class Comparer {
  readonly compared: Compared & { oracle: string };
  private readonly baseline: Runner;
  private pair: Partial<Record<Side, RunResult>> = {};
  private lastTimed: RunResult | undefined;
  /** What varies in the timed command's output, once a timed run has been compared with the baseline itself. */
  private varying: Outcome["varying"] | undefined;

  /** Both sides run in the candidate's checkout, so that a path in the output is the same for both. */
  constructor(
    private readonly context: RunContext,
    private readonly order: SameOrder,
    checkout: Checkout,
    private readonly candidate: Runner,
  ) {
    this.compared = { ...nothingCompared(), oracle: order.oracle };
    this.baseline = new Runner(context, checkout, "main", order.oracle, "oracle");
  }

  /** Compares on the kept inputs, and then on fresh seeds. Throws a TreeFailure at the first difference. */
  async compareSeeds(): Promise<void> {
    const { order, compared } = this;
    for (const input of order.kept) {
      await this.compareOn(input);
      compared.met.push(input);
    }
    // With no `same`, one run of the timed command stands in for the fresh seeds.
    if (order.only && order.seeds === 0 && order.kept.length === 0 && order.timed)
      this.countTimed(await this.compareOn({ seed: newSeed(), timed: true }));
    const started = awakeMs();
    for (let tried = 0; compared.seeds < order.seeds && tried < order.seeds + SPARE_SEEDS; tried++) {
      // However slow a seed is, one must be compared, and a few may be tried for that.
      if (awakeMs() - started >= order.time_ms && (compared.seeds > 0 || tried >= 3)) break;
      const problem = await this.compareOn({ seed: newSeed() });
      if (problem) Object.assign(compared, { unusable: compared.unusable + 1, problem });
      else compared.seeds++;
    }
  }

  /** Takes a timed run's result. It is compared once its pair is complete, so that nothing runs between the two. */
  async addTimed(side: Side, result: RunResult, paired: boolean): Promise<void> {
    this.pair[side] = result;
    const { candidate, main } = this.pair;
    if (!candidate || (paired && !main)) return;
    this.pair = {};
    if (this.lastTimed) await removeTree(this.lastTimed.dir);
    [this.lastTimed, this.context.movedOutputs] = [candidate, outputsOf(candidate)];
    // The baseline is the slowest program of the run. Doing exactly what main does adds no difference, so after the
    // first pair, that spares the baseline's run.
    const likeMain =
      main && this.varying && (await compareResults(candidate, [main], { tolerance: "0", known: this.varying }));
    // The baseline is compared with itself only once, to see that there is something to compare.
    const isItself = this.varying && this.order.oracle === this.context.order.commit;
    const problem =
      isItself || (likeMain && !likeMain.difference && likeMain.telling)
        ? undefined
        : await this.compareOn({ seed: candidate.seed, timed: true }, candidate);
    this.countTimed(problem);
    if (main) await removeTree(main.dir);
  }

  private countTimed(problem: string | undefined): void {
    if (problem) this.compared.timed_problem = problem;
    else this.compared.timed_runs++;
  }

  /** Whether another seed gives the baseline another result than it gave for the last one. */
  private async seedMatters(runs: [RunResult, ...RunResult[]]): Promise<boolean> {
    const other = await this.baseline.resultOf(this.commandOf({}), newSeed(), patienceFor(runs[0].ms));
    const { difference } = await compareResults(other, runs, { tolerance: "0" });
    await removeTree(other.dir);
    return difference !== undefined;
  }

  private commandOf({ timed }: Partial<Input>): string {
    const { policy, holdout } = this.context.order;
    return (timed ? (holdout && policy.holdout) || policy.eval : policy.same) ?? "";
  }

  /** Returns why this input gave nothing to compare, if it did not. `given` is the candidate's result, if it has run. */
  async compareOn(input: Input, given?: RunResult): Promise<string | undefined> {
    const { order, compared, context } = this;
    const [{ seed, timed }, command] = [input, this.commandOf(input)];
    const made: RunResult[] = [];
    const run = async (runner: Runner, usualMs: number | undefined, text = command): Promise<RunResult> => {
      const result = await runner.resultOf(text, seed, patienceFor(usualMs));
      made.push(result);
      return result;
    };
    const failed = ({ failure }: RunResult): string => `with PFC_SEED=${seed} it ${failure}`;
    try {
      const first = await run(this.baseline, timed ? undefined : order.usual_ms);
      // A failure that prints something is a result, which a change must repeat. A crash is not.
      if (first.cutOff || (first.code !== 0 && isSilent(first))) return failed(first);
      if (!timed) compared.ms = first.ms;
      const own = given ?? (await run(this.candidate, first.ms));
      const baselines: [RunResult, ...RunResult[]] = [first];
      const rules = { tolerance: context.order.policy.same_tolerance ?? "0" };
      let outcome = await compareResults(own, baselines, rules);
      while (outcome.difference && baselines.length < BASELINE_RUNS[outcome.leftOut > 0 ? "varying" : "steady"]) {
        const again = await run(this.baseline, first.ms);
        if (again.cutOff || again.code !== first.code) return failed(again.failure ? again : first);
        baselines.push(again);
        outcome = await compareResults(own, baselines, rules);
      }
      const other =
        outcome.difference && (await run(this.baseline, first.ms, `export ${OTHER_MEMORY.setting}; ${command}`));
      if (other && !other.cutOff && other.code === first.code) {
        const without = await compareResults(own, [...baselines, other], { ...rules, otherMemory: true });
        const unset = without.leftOut - (await compareResults(first, baselines, rules)).leftOut;
        if (!without.difference && unset <= OTHER_MEMORY.share * without.bytes) outcome = without;
      }
      if (outcome.difference) throw this.differs(input, outcome.difference);
      if (first.code !== 0) return failed(first);
      if (!outcome.telling)
        return outcome.leftOut > 0
          ? "all that it prints varies from one run of the baseline to the next."
          : "it prints nothing, and leaves no file in PFC_OUT.";
      compared.bytes += outcome.bytes;
      compared.left_out += outcome.leftOut;
      if (timed) this.varying = outcome.varying;
      else if (!given && order.oracle === context.order.commit) compared.seeded = await this.seedMatters(baselines);
      return undefined;
    } finally {
      await Promise.all(made.map(({ dir }) => removeTree(dir)));
    }
  }

  private differs(input: Input, lines: string): TreeFailure {
    const again = `PFC_SEED=${input.seed} PFC_OUT=$(mktemp -d) sh -c ${shellQuote(this.commandOf(input))}`;
    const detail = [
      `${input.timed ? "the timed command" : "the check same"} gives another result than on the baseline, with the seed ${input.seed}.`,
      lines,
      `To see that again, run this on the change and on ${short(this.order.oracle)}: ${again}`,
    ].join("\n");
    this.compared.differs = { ...input, detail };
    this.context.channel.log(`[pfc: ${detail}]\n`);
    return new TreeFailure("same", "candidate", detail);
  }
}
