import { randomInt, randomUUID } from "node:crypto";
import { join } from "node:path";
import type { EvaluationOrder, Measured } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { awakeMs } from "../platform/clock.ts";
import { sealsEvaluator } from "../receipts/policy.ts";
import { rivalOf } from "../score/sampling.ts";
import type { Side } from "../score/schemas.ts";
import { Checkout } from "./checkout.ts";
import type { TrialContext } from "./command.ts";
import { TreeFailure } from "./command.ts";
import { Isolator } from "./isolation.ts";
import { linkDigest } from "./linked-data.ts";
import { nextRun, tableFrom } from "./next-run.ts";
import { Trial } from "./trial.ts";
import { outsideFiles, setupDigests, watch } from "./watched.ts";

interface Slot extends Record<Side, Checkout> {
  number: number;
  /** The linked data that its kept setups were made with. */
  linked?: string;
}

/** Drawn on the worker as it is needed, so that no lane can foresee it. */
function newSeed(): number {
  return randomInt(2 ** 31);
}

async function measure(context: TrialContext, slot: Slot): Promise<Measured> {
  const { order, environment, executions, retried } = context;
  const { sampling, policy, command } = order;
  const candidate = new Trial(context, slot.candidate, "candidate", order.commit);
  const rival = rivalOf(sampling);
  const main = rival ? new Trial(context, slot.main, "main", rival) : undefined;
  const result: Measured = { kind: "measured", sandbox: environment.sandbox, executions, retried, watched: [] };
  const started = awakeMs();
  try {
    if (policy.check && !command && !order.holdout && !order.checked)
      await candidate.check(policy.check, order.check_failures ?? 0);
    for (;;) {
      const run = nextRun(order, context, awakeMs() - started, Math.random);
      if (!run) break;
      context.seed = run.seed ?? newSeed();
      context.isolator.plan(executions);
      await (main && run.side === "main" ? main : candidate).sample(run.rebuild);
    }
    return {
      ...result,
      format: candidate.format,
      printed: candidate.printed,
      found: order.discover ? candidate.found : undefined,
      table: tableFrom(order, context),
      incremental: candidate.incremental || main?.incremental,
    };
  } catch (error) {
    if (!(error instanceof TreeFailure)) throw error;
    return {
      ...result,
      failure: { side: error.side, stage: error.stage, detail: error.message, timed_out: error.timedOut || undefined },
    };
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
    const isolator = new Isolator(order, environment.lanes, slot.number);
    try {
      const { policy } = order;
      // A receipt has the log's digest, from which a short log could otherwise be guessed.
      if (sealsEvaluator(policy)) channel.log(`[pfc: salt ${randomUUID()}]\n`);
      const [watched, linked] = await Promise.all([
        watch(order, environment.home),
        setupDigests(policy, environment.home),
      ]);
      if (slot.linked !== linked.join()) for (const { setups } of [slot.candidate, slot.main]) setups.forget();
      slot.linked = linked.join();
      const measured = await measure(
        {
          order,
          environment,
          channel,
          slot: slot.number,
          executions: [],
          rows: { candidate: [], main: [] },
          retried: [],
          isolator,
          seed: newSeed(),
        },
        slot,
      );
      // Setup may write to a file that it names, which is no reason to run it again.
      slot.linked = [linked[0], await linkDigest(environment.home, outsideFiles(policy.setup ?? ""))].join();
      return { ...measured, watched: await watched() };
    } finally {
      isolator.release();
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
