import { join } from "node:path";
import { type EvaluationOrder, type Measured, samplesOf } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import type { Samples } from "../score/compare.ts";
import { sideToRun } from "../score/sampling.ts";
import type { Side } from "../score/schemas.ts";
import { Checkout } from "./checkout.ts";
import { linkDigest } from "./linked-data.ts";
import { TreeFailure, Trial, type TrialContext } from "./trial.ts";

interface Slot extends Record<Side, Checkout> {
  number: number;
  /** The linked data that its kept setups were made with. */
  linked?: string;
}

async function measure(context: TrialContext, slot: Slot): Promise<Measured> {
  const { order, environment, executions, retried } = context;
  const { sampling, policy, command } = order;
  const candidate = new Trial(context, slot.candidate, "candidate", order.commit);
  const main = sampling.kind === "compare" ? new Trial(context, slot.main, "main", sampling.main) : undefined;
  const samples = (): Samples => ({
    candidate: samplesOf(executions, "candidate"),
    main: samplesOf(executions, "main"),
  });
  const result: Measured = { kind: "measured", sandbox: environment.sandbox, executions, retried, linked: [] };
  try {
    if (policy.check && !command && !order.checked) await candidate.check(policy.check, order.check_failures ?? 0);
    for (let taken = 0; ; taken++) {
      const side = sideToRun(sampling, policy, samples(), taken);
      if (!side) break;
      await (main && side === "main" ? main : candidate).sample();
    }
    return { ...result, format: candidate.format };
  } catch (error) {
    if (!(error instanceof TreeFailure)) throw error;
    return { ...result, failure: { side: error.side, stage: error.stage, detail: error.message } };
  }
}

/** A worker's side of evaluations. Both sides of a comparison run here, so it never mixes two machines. */
export class Evaluator {
  private readonly free: Slot[] = [];
  private slots = 0;

  async run(
    order: EvaluationOrder,
    environment: WorkerEnvironment,
    channel: TrialContext["channel"],
  ): Promise<Measured> {
    const slot = this.free.pop() ?? this.newSlot(order, environment);
    try {
      const { link } = order.policy;
      const digest = async (): Promise<string[]> => (link.length > 0 ? [await linkDigest(environment.home, link)] : []);
      const before = await digest();
      if (slot.linked !== before[0]) for (const { setups } of [slot.candidate, slot.main]) setups.forget();
      slot.linked = before[0];
      const measured = await measure(
        { order, environment, channel, slot: slot.number, executions: [], retried: [] },
        slot,
      );
      return { ...measured, linked: [...before, ...(await digest())] };
    } finally {
      this.free.push(slot);
    }
  }

  private newSlot({ workspace }: EvaluationOrder, environment: WorkerEnvironment): Slot {
    const number = this.slots++;
    // Paths of equal length, since even that can shift a timing.
    const checkout = (letter: string): Checkout =>
      new Checkout(join(environment.dir, "checkouts", `${number}${letter}`), environment, workspace.lfs);
    return { number, candidate: checkout("a"), main: checkout("b") };
  }
}
