import { maySkip } from "../../receipts/checks.ts";
import { namesHeld } from "../../receipts/policy.ts";
import { agree } from "../../score/gain.ts";
import type { GuardFacts } from "../../score/guards/guards.ts";
import { exactGuards, guardBreach, isCloseCall, parseGuard, patternGuards } from "../../score/guards/guards.ts";
import { tieWon } from "../../score/guards/tiebreak.ts";
import { metricNamed, onlyNamed } from "../../score/metrics.ts";
import type { Metrics } from "../../score/schemas.ts";
import { verdictKey } from "../lookups.ts";
import type { Measurement, State } from "../state.ts";
import { judgingOf } from "./noise.ts";
// What the state says of a tree's metrics, guards and holdout.

/** The metrics of a tree that is or was main, or that has been measured. */
export function metricsOf(state: State, tree: string): Metrics | undefined {
  return state.adoptions.findLast((move) => move.tree === tree)?.metrics ?? state.trees.get(tree)?.metrics;
}

/** What guards against the baseline refer to. That starts anew when the owner changes the evaluator. */
export function baselineMetrics({ rescored, baseline }: State): Metrics | undefined {
  return rescored ? rescored.metrics : baseline.measurement?.metrics;
}

/** `base` is the tree that the measured one would replace. */
export function guardFacts(
  state: State,
  {
    metrics,
    main_metrics,
    against,
    guard_tests,
  }: Pick<Measurement, "metrics" | "main_metrics" | "against" | "guard_tests">,
  base: string,
): GuardFacts {
  return {
    own: metrics,
    main: (against === base && main_metrics) || metricsOf(state, base),
    baseline: baselineMetrics(state),
    tests: against === base ? guard_tests : undefined,
  };
}

/** Whether an exact score's guards need runs beside main's: they are on a pattern, or noisy and near their limits. */
export function guardsNeedComparing(
  state: State,
  measurement: Pick<Measurement, "metrics" | "scatter">,
  base: string,
): boolean {
  if (patternGuards(state.policy?.guards).length > 0) return true;
  return isCloseCall(state.policy?.guards, guardFacts(state, { metrics: measurement.metrics }, base), [
    state.scatter,
    measurement.scatter,
  ]);
}

/** How a measured tree breaks a guard that has no noise, if it does. That settles it, whatever it scores. */
export function exactBreach(
  state: State,
  measurement: Parameters<typeof guardFacts>[1] & Pick<Measurement, "scatter">,
  base: string,
): string | undefined {
  const facts = guardFacts(state, measurement, base);
  const guards = exactGuards(state.policy?.guards, [state.scatter, measurement.scatter]);
  // The car ahead may have no metrics yet.
  return guardBreach(
    guards.filter((guard) => facts.main || parseGuard(guard)?.reference !== "main"),
    facts,
  );
}

/** What the guards of main's latest step refer to. */
export function guardFactsOfMain(state: State): GuardFacts | undefined {
  const { moves, baseline, receipts } = state;
  const measurement = receipts.get(moves.at(-1)?.receipt ?? "") ?? baseline.measurement;
  return measurement && guardFacts(state, measurement, (moves.at(-2) ?? baseline).tree);
}

/** How main itself breaks a guard, as it can after an adoption. Only a change that mends that metric can then land. */
export function breachOfMain(state: State): string | undefined {
  const facts = state.policy?.guards && guardFactsOfMain(state);
  // A guard that refers to main cannot be broken by main, so only the others are looked at.
  const fixed = state.policy?.guards?.filter((guard) => parseGuard(guard)?.reference !== "main");
  return facts && guardBreach(fixed, facts);
}

/** Whether wins must be held against main's holdout, and main has no score there. */
export function holdoutBlocksWins({ holdouts, main, policy }: State): boolean {
  return holdouts.get(main.tree)?.score === null && policy !== undefined && !maySkip(policy, "holdout");
}

/** Whether the baseline has been measured, by the holdout too. No agent is paid for before that. */
export function isBaselineKnown({ policy, baseline, holdouts }: State): boolean {
  return baseline.measurement !== undefined && (!policy?.holdout || holdouts.size > 0);
}

/** A tree's holdout score and that of the tree before it, if both are known. */
export function holdoutStep(
  { holdouts }: State,
  tree: string,
  base: string,
): { score: number; before: number; scatter: number } | undefined {
  const [own, other] = [holdouts.get(verdictKey(tree, base)) ?? holdouts.get(tree), holdouts.get(base)];
  const { score = null, before = other?.context === own?.context ? other?.score : null, scatter = 0 } = own ?? {};
  return score === null || typeof before !== "number" ? undefined : { score, before, scatter };
}

export function guardedOf({ policy }: State, metrics: Metrics | undefined): Metrics | undefined {
  return onlyNamed(metrics, namesHeld(policy));
}

/** How a measured tree beats `base` on the tiebreak, if it does. Noise in the score or in that metric decides nothing. */
export function tieWonOver(
  state: State,
  { samples, metrics, scatter }: Pick<Measurement, "samples" | "metrics" | "scatter">,
  base: { tree: string; score: number | null; metrics?: Metrics },
): string | undefined {
  const { tiebreak } = state.policy ?? {};
  if (!tiebreak || !judgingOf(state).oneRunDecides || !agree(samples)) return undefined;
  if ([state.scatter, scatter].some((ranges) => metricNamed(ranges, tiebreak))) return undefined;
  return tieWon(tiebreak, { score: samples[0] ?? null, metrics }, { metrics: metricsOf(state, base.tree), ...base });
}
