import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { EvaluationOrder, Measured } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { awakeMs } from "../platform/clock.ts";
import { removeTree } from "../platform/files.ts";
import { sealsEvaluator } from "../receipts/policy.ts";
import type { Side } from "../score/schemas.ts";
import { hostsOf } from "../settings/settings.ts";
import { Checkout } from "./checkout.ts";
import type { RunContext } from "./command.ts";
import { TreeFailure } from "./command.ts";
import { Isolator } from "./isolation.ts";
import { nextRun, tableFrom } from "./next-run.ts";
import { keepOutputs } from "./outputs.ts";
import { openPlaceFor } from "./places/open.ts";
import type { Place } from "./places/place.ts";
import { Unreachable } from "./places/place.ts";
import { probe } from "./probe.ts";
import { Runner } from "./runner.ts";
import { Comparer, newSeed } from "./same/comparer.ts";
import { Watcher } from "./watched.ts";

interface Slot extends Record<Side, Checkout> {
  number: number;
  watcher: Watcher;
  /** Why this slot's host cannot be reached, and when to try it again. */
  away?: { why: string; until: number };
}

const TRY_AGAIN_MS = 10_000;
const LOOK_EVERY_MS = 250;

async function measure(context: RunContext, slot: Slot): Promise<Measured> {
  const { order, place, executions, retried } = context;
  const { sampling, policy, command } = order;
  const candidate = new Runner(context, slot.candidate, "candidate", order.commit);
  const main = sampling.main ? new Runner(context, slot.main, "main", sampling.main) : undefined;
  const comparer = order.same && new Comparer(context, order.same, slot.candidate, candidate);
  const result: Measured = {
    same: comparer?.compared,
    kind: "measured",
    sandbox: place.sandbox,
    place: place.name,
    image: place.image,
    executions,
    retried,
  };
  const started = awakeMs();
  try {
    if (policy.check && !command && !order.holdout && !order.checked)
      await candidate.check(policy.check, order.check_failures ?? 0);
    await comparer?.compareSeeds();
    for (;;) {
      const run = nextRun(order, context, awakeMs() - started, Math.random);
      if (!run) break;
      context.seed = run.seed ?? newSeed();
      context.isolator.plan(executions);
      const runner = main && run.side === "main" ? main : candidate;
      await runner.sample(run.rebuild);
      if (runner.result) await comparer?.addTimed(run.side, runner.result, main !== undefined);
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
      failure: { side: error.side, stage: error.stage, detail: error.message, ...error.kind },
    };
  }
}

/** A worker's side of evaluations. Both sides of a comparison run here, so it never mixes two machines. */
export class Evaluator {
  private readonly free: Slot[] = [];
  private slots = 0;

  /** Without `waitsForHosts`, an evaluation fails at once when its ssh host is away. */
  constructor(private readonly waitsForHosts = true) {}

  async run(order: EvaluationOrder, environment: WorkerEnvironment, channel: RunContext["channel"]): Promise<Measured> {
    const { slot, place } = await this.open(order, environment, channel);
    const isolator = new Isolator(order, environment.lanes, slot.number);
    try {
      const { policy } = order;
      await isolator.takeTurn(channel);
      // The receipt holds the log's digest. Without a salt, a lane could guess a short log from that digest.
      if (sealsEvaluator(policy)) channel.log(`[pfc: salt ${randomUUID()}]\n`);
      const observe = await slot.watcher.watch(order, environment.home, place);
      const context: RunContext = {
        order,
        environment,
        channel,
        place,
        executions: [],
        rows: { candidate: [], main: [] },
        retried: [],
        isolator,
        seed: newSeed(),
      };
      const measured = await measure(context, slot);
      if (context.latest && !context.movedOutputs) await place.fetchOutputs?.(slot.candidate);
      const outputs =
        context.latest &&
        (await keepOutputs(
          context.movedOutputs ?? slot.candidate.out,
          order.settings.outputs_limit_mb * 2 ** 20,
          (file) => channel.keep(file),
        ));
      for (const why of outputs?.left_out ?? []) channel.log(`[pfc: an output is not kept. ${why}]\n`);
      if (order.probe && !measured.failure)
        measured.blind = await probe(context, order.probe, slot.candidate, Boolean(measured.same?.timed_runs));
      const observed = await observe(measured.executions.some(({ stage }) => stage === "setup"));
      return { ...measured, ...context.latest, outputs, observed };
    } finally {
      isolator.release();
      await Promise.allSettled([
        place.close?.(),
        ...[slot.candidate, slot.main].flatMap(({ out, results }) => [out, results].map(removeTree)),
      ]);
      this.free.push(slot);
    }
  }

  /**
   * Takes a free slot whose place can be reached. If none can, the evaluation waits, and that does not count as a
   * failure.
   */
  private async open(
    order: EvaluationOrder,
    environment: WorkerEnvironment,
    channel: RunContext["channel"],
  ): Promise<{ slot: Slot; place: Place }> {
    const { signal } = channel;
    const waiting = (text: string): void => channel.show(() => ({ waiting: text }));
    for (;;) {
      const ready = this.free.findLastIndex(({ away }) => !away || away.until <= awakeMs());
      const isNew = ready < 0 && this.slots < (hostsOf(order.settings).length || Number.POSITIVE_INFINITY);
      const slot = isNew ? this.newSlot(order, environment) : ready < 0 ? undefined : this.free.splice(ready, 1)[0];
      if (!slot) {
        const why = this.free[0]?.away?.why ?? "every host is busy";
        if (!this.waitsForHosts) throw new Error(why);
        waiting(why);
        await delay(LOOK_EVERY_MS, undefined, { signal });
        continue;
      }
      try {
        slot.away = undefined;
        return { slot, place: await openPlaceFor({ order, environment, slot: slot.number, signal, waiting }) };
      } catch (error) {
        this.free.unshift(slot);
        if (!(error instanceof Unreachable)) throw error;
        slot.away = { why: error.message, until: awakeMs() + TRY_AGAIN_MS };
      }
    }
  }

  private newSlot({ workspace }: EvaluationOrder, environment: WorkerEnvironment): Slot {
    const number = this.slots++;
    // Both checkouts get paths of the same length, since even a path's length can shift a timing.
    const checkout = (letter: string): Checkout =>
      new Checkout(join(environment.dir, "checkouts", `${number}${letter}`), environment, workspace.lfs);
    const [candidate, main] = [checkout("a"), checkout("b")];
    return { number, candidate, main, watcher: new Watcher([candidate, main]) };
  }
}
