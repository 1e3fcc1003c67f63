import { join } from "node:path";
import { compareSamples, nextSide, type Samples, type Side } from "../../receipts/compare.ts";
import { beats, mean } from "../../receipts/gain.ts";
import { type EvaluationOrder, type Measured, samplesOf } from "../../run/orders.ts";
import type { Site } from "../../run/site.ts";
import { Checkout } from "./checkout.ts";
import { type Bench, TreeFailure, Trial } from "./trial.ts";

type Slot = Record<Side, Checkout>;

function needsMore({ sampling, policy }: EvaluationOrder, samples: Samples, taken: number): boolean {
  if (sampling.kind === "compare") return compareSamples(policy, samples) === undefined;
  if (sampling.kind === "repeat") return taken < sampling.times;
  return taken === 0 || (taken === 1 && beats(policy, mean(samples.candidate), sampling.main));
}

async function measure(bench: Bench, slot: Slot): Promise<Measured> {
  const { order, site, executions } = bench;
  const { sampling, policy, command } = order;
  const candidate = new Trial(bench, slot.candidate, "candidate", order.commit);
  const main = sampling.kind === "compare" ? new Trial(bench, slot.main, "main", sampling.main) : undefined;
  const samples = (): Samples => ({
    candidate: samplesOf(executions, "candidate"),
    main: samplesOf(executions, "main"),
  });
  const result: Measured = { kind: "measured", sandbox: site.sandbox, executions };
  try {
    if (policy.check && !command) await candidate.check(policy.check);
    for (let taken = 0; needsMore(order, samples(), taken); taken++) {
      await (main && nextSide(samples()) === "main" ? main : candidate).sample();
    }
    return { ...result, format: candidate.format };
  } catch (error) {
    if (!(error instanceof TreeFailure)) throw error;
    // Main has passed before, so its failure says nothing about the candidate.
    if (error.side === "main") throw new Error(`main itself failed: ${error.message}`);
    return { ...result, failure: { stage: error.stage, detail: error.message } };
  }
}

/** A worker's side of evaluations. Both sides of a comparison run here, so it never mixes two machines. */
export class Evaluator {
  private readonly free: Slot[] = [];
  private slots = 0;

  async run(order: EvaluationOrder, site: Site, channel: Bench["channel"]): Promise<Measured> {
    const slot = this.free.pop() ?? this.newSlot(order, site);
    try {
      return await measure({ order, site, channel, executions: [] }, slot);
    } finally {
      this.free.push(slot);
    }
  }

  private newSlot({ workspace }: EvaluationOrder, site: Site): Slot {
    const number = this.slots++;
    // Paths of equal length, since even that can shift a timing.
    const checkout = (letter: string): Checkout =>
      new Checkout(join(site.dir, "checkouts", `${number}${letter}`), site, workspace.lfs);
    return { candidate: checkout("a"), main: checkout("b") };
  }
}
