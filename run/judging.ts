import type { GuardFacts } from "../score/guards.ts";
import { guardedNames, isCloseCall } from "../score/guards.ts";
import { onlyNamed } from "../score/metrics.ts";
import type { Metrics } from "../score/schemas.ts";
import { REVIEWER } from "../settings/agents.ts";
import { scoreKnown } from "./lookups.ts";
import type { Measurement, State } from "./state.ts";
// What the state says of a tree's metrics, guards and holdout.

/** The metrics of a tree that is or was main, or that has been measured. */
export function metricsOf(state: State, tree: string): Metrics | undefined {
  return state.adoptions.findLast((move) => move.tree === tree)?.metrics ?? scoreKnown(state, tree)?.metrics;
}

/** What guards against the baseline refer to. That starts anew when the owner changes the evaluator. */
export function baselineMetrics({ rescored, baseline }: State): Metrics | undefined {
  return rescored ? rescored.metrics : baseline.measurement?.metrics;
}

/** `base` is the tree that the measured one would replace. */
export function guardFacts(
  state: State,
  { metrics, main_metrics, against }: Pick<Measurement, "metrics" | "main_metrics" | "against">,
  base: string,
): GuardFacts {
  return {
    own: metrics,
    main: (against === base && main_metrics) || metricsOf(state, base),
    baseline: baselineMetrics(state),
  };
}

/** Whether an exact score's guards are noisy and near their limits, so that they need runs beside main's. */
export function guardsNeedComparing(
  state: State,
  measurement: Pick<Measurement, "metrics" | "scatter">,
  base: string,
): boolean {
  return isCloseCall(state.policy?.guards, guardFacts(state, { metrics: measurement.metrics }, base), [
    state.scatter,
    measurement.scatter,
  ]);
}

export function needsClearance({ policy, cast }: State): boolean {
  return policy?.holdout !== undefined || cast[REVIEWER] !== undefined;
}

/** Whether the baseline has passed all that a tree must. No agent is paid for before that. */
export function isBaselineKnown({ policy, baseline, holdouts }: State): boolean {
  return baseline.measurement !== undefined && (!policy?.holdout || holdouts.size > 0);
}

/** A tree's holdout score and that of the tree before it, if both are known. */
export function holdoutStep(
  { holdouts }: State,
  tree: string,
  base: string,
): { score: number; before: number; scatter: number } | undefined {
  const { score = null, before = holdouts.get(base)?.score ?? null, scatter = 0 } = holdouts.get(tree) ?? {};
  return score === null || before === null ? undefined : { score, before, scatter };
}

export function guardedOf({ policy }: State, metrics: Metrics | undefined): Metrics | undefined {
  return onlyNamed(metrics, guardedNames(policy?.guards));
}
