import * as z from "zod";
import { runsOf } from "../../api/orders.ts";
import { showChecks } from "../../receipts/checks.ts";
import { FailureKind, type Predicate, type Receipt } from "../../receipts/statement.ts";
import { Journalled, type NewEvent, OwnersNotes } from "../../run/events.ts";
import { listChecks, measuredFindings } from "../../run/judging/checks.ts";
import { baselineMetrics, guardedOf, metricsOf } from "../../run/judging/metrics.ts";
import { measurementOfMain } from "../../run/lookups.ts";
import type { State } from "../../run/state.ts";
import { mean } from "../../score/gain.ts";
import { guardBreach, scatterOf } from "../../score/guards/guards.ts";
import type { Task } from "../train/plan.ts";

// What is signed beside a measurement, and what the journal keeps of it.

/** What the journal keeps beside a receipt. `detail` says why it failed; it may quote the log, so it stays off the ledger. */
export const Unsigned = z.object({ detail: z.string(), kind: FailureKind, for_owner: OwnersNotes }).partial();
export type Unsigned = z.infer<typeof Unsigned>;

export function receiptEvent(receipt: Receipt, ledger: string, { detail, kind, for_owner }: Unsigned = {}): NewEvent {
  const runs = runsOf(receipt.executions, "candidate");
  const { id, tree, failed, main } = receipt;
  return {
    type: "receipt_issued",
    receipt: id,
    tree,
    ...Journalled.parse(receipt),
    failure: failed && { stage: failed, detail: detail ?? `it failed at the ${failed} stage.`, ...kind },
    worker: receipt.worker,
    against: main?.tree,
    main_metrics: main?.metrics,
    scatter: scatterOf(runs, Object.keys(runs[0] ?? {})),
    for_owner,
    against_commit: main?.commit,
    main_samples: main?.samples.length ? main.samples : undefined,
    run: receipt.executions.findLast(({ score }) => score !== undefined),
    ledger,
  };
}

/** The context of the score that a tree was compared with. Unless main ran beside the tree, that is a stored score. */
function contextOfRival(
  state: State,
  { context, pooled }: Predicate,
  main: NonNullable<Predicate["main"]>,
): string | undefined {
  if (main.samples.length > 0 && !pooled) return context;
  return (main.tree === state.main.tree ? measurementOfMain(state) : state.trees.get(main.tree))?.context;
}

/** Adds to a verdict what else the gate must know to act on it. Checks that the merge train has not run are pending. */
export function withChecks(state: State, tree: string, predicate: Predicate): Predicate {
  const { kind, verdict, main, metrics } = predicate;
  const { policy } = state;
  if (kind !== "measurement" || !verdict || !main || !policy) return predicate;
  const baseline_metrics = guardedOf(state, baselineMetrics(state));
  const breach = guardBreach(policy.guards, {
    own: metrics,
    main: main.metrics,
    baseline: baseline_metrics,
    tests: predicate.guard_tests,
  });
  const checks = predicate.checks ?? listChecks(state, tree, main.tree, measuredFindings(state, tree, verdict, breach));
  return {
    ...predicate,
    main: { ...main, context: contextOfRival(state, predicate, main) },
    checks,
    baseline_metrics,
  };
}

/** An earlier receipt's samples, to be signed again with `change`. */
export function repeated({ id, tree: _, ...earlier }: Receipt, change: Partial<Predicate>, at: string): Predicate {
  return { ...earlier, clearance: undefined, checks: undefined, ...change, reuses: id, at };
}

/**
 * A car was measured before the one ahead of it was main, and before its last checks. The gate wants a receipt that
 * names main's commit and lists them all. This is the change that gives one, unless the car's own receipt will do.
 */
export function landingChange(
  state: State,
  { base: { commit, tree, score }, judged: { measurement, verdict, pooled }, checks }: Extract<Task, { is: "land" }>,
): ((earlier: Receipt) => Partial<Predicate>) | undefined {
  if (measurement.against_commit === commit && showChecks(measurement.checks ?? []) === showChecks(checks))
    return undefined;
  if (pooled) {
    const { samples, main_samples = [], metrics, main_metrics } = measurement;
    const main = { commit, tree, score: mean(main_samples), samples: main_samples, metrics: main_metrics };
    return () => ({ verdict, checks, pooled, main, samples, metrics, score: measurement.score });
  }
  return (earlier) => {
    const beside =
      earlier.verdict && earlier.main?.tree === tree
        ? earlier.main
        : { score: score ?? 0, samples: [], metrics: guardedOf(state, metricsOf(state, tree)) };
    return { kind: "measurement", verdict, checks, main: { ...beside, commit, tree } };
  };
}
