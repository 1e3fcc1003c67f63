import type { EvaluationOrder } from "../../api/orders.ts";
import { coresUsed } from "../../machine/cpus.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { exactBreach, guardedOf, metricsOf, needsComparing, tieWonOver } from "../../run/judging.ts";
import { isPending } from "../../run/lookups.ts";
import { feeds, isAwaited, traitsOf } from "../../run/purposes.ts";
import { differenceOfMain } from "../../run/same.ts";
import type { Evaluation, Measurement, State } from "../../run/state.ts";
import { compareExactly } from "../../score/compare.ts";
import { agree, mean } from "../../score/gain.ts";
import { isUnconfirmed, type Sampling } from "../../score/sampling.ts";
import { withTiebreak } from "../../score/tiebreak.ts";
import type { Settings } from "../../settings/settings.ts";
import { milliseconds } from "../../text/units.ts";
import { comparisonSampling } from "./comparisons.ts";

const ADOPTION_RUNS = 2;
const HOLDOUT_RUNS = 3;
/** A new evaluator's noise is learnt from as many runs as the first one's. */
const RESCORING_RUNS = 3;

/** How long a noisy score's runs take and how many cores they use, so that a worker can keep lanes away. */
export function timingOf({ noise, usualRun }: State, comparing: boolean): EvaluationOrder["timing"] {
  return noise === "noisy" || comparing
    ? { ms: usualRun?.ms ?? 0, cores: usualRun ? coresUsed(usualRun) : 1 }
    : undefined;
}

export function calibrationSampling(
  { noise, setup, setup_inputs, decide_time }: Settings,
  score?: number,
): Extract<Sampling, { kind: "calibrate" }> {
  const rebuild = !setup ? "never" : setup_inputs.length > 0 ? "if_noisy" : "always";
  return { kind: "calibrate", score, seeds: noise === "auto", rebuild, time_ms: milliseconds(decide_time) / 2 };
}

export function samplingFor(state: State, { repeats }: Policy, evaluation: Evaluation): Sampling {
  const { against, continues, owner, claimed } = evaluation;
  const repeat = (times: number): Sampling => ({ kind: "repeat", times });
  const noisy = state.noise === "noisy";
  if (feeds(evaluation, "holdout")) {
    // A win's holdout is run twice, since it may be noisy although the evaluator is not.
    if (!against) return repeat(claimed === undefined ? 1 : 2);
    return claimed === undefined
      ? { kind: "compare", main: against.commit, times: noisy ? HOLDOUT_RUNS : 1 }
      : { kind: "holdout", main: against.commit, claimed, time_ms: milliseconds(state.settings.decide_time) };
  }
  const adopting = feeds(evaluation, "adoption");
  // Under noise, an adoption is compared with main to learn what it changed. That is skipped if main is broken, or if
  // the evaluator changes.
  if (against && (!adopting || (noisy && !owner?.rescores && !state.health.main)))
    return comparisonSampling(state, repeats, evaluation, against);
  if (continues || evaluation.run || feeds(evaluation, "health")) return repeat(1);
  if (feeds(evaluation, "noise")) return calibrationSampling(state.settings, state.baseline.measurement?.samples[0]);
  if (adopting && repeats === "auto") return repeat(owner?.rescores ? RESCORING_RUNS : ADOPTION_RUNS);
  const lanesOwn = isAwaited(evaluation) && !adopting;
  if (repeats !== "auto") return repeat(lanesOwn ? 1 : repeats);
  // With several cars, a winner's second run is not made at once. Each first score is wanted quickly, to see which cars
  // deserve a second.
  const alone = feeds(evaluation, "gate") && (lanesOwn || state.slots === 1 || state.ready.size === 1);
  return alone && state.flow.gated && state.noise === "none" && state.main.score !== null
    ? { kind: "confirm", main: state.main.score }
    : repeat(1);
}

/** A change can bring randomness with it, so a winner is measured again. A gain of a few digits could be luck, and needs more. */
export function needsSecondRun(policy: Policy, samples: number[], rival: number): boolean {
  return policy.repeats === "auto" && isUnconfirmed(policy, samples, rival);
}

/** The verdict against today's main that a tree's own samples give. There is one only if the score has no noise. */
export function exactVerdict(
  state: State,
  measured: Pick<Measurement, "samples" | "metrics" | "scatter" | "incremental">,
): Pick<Predicate, "main" | "verdict"> | undefined {
  const { policy, main, noise, flow } = state;
  const { samples } = measured;
  if (!policy || main.score === null || !flow.gated || noise !== "none") return undefined;
  // A verdict would let a lane push to main ahead of the owner.
  if (state.ownerSteps > 0) return undefined;
  if (samples.length === 0 || !agree(samples)) return undefined;
  if (needsSecondRun(policy, samples, main.score) && !exactBreach(state, measured, main.tree)) return undefined;
  const verdict = withTiebreak(compareExactly(policy, mean(samples), main.score), tieWonOver(state, measured, main));
  if (verdict.improves && (measured.incremental || needsComparing(state, measured, main))) return undefined;
  return {
    main: { ...main, score: main.score, samples: [], metrics: guardedOf(state, metricsOf(state, main.tree)) },
    verdict,
  };
}

/** Whether the baseline has been measured, its noise is learnt as far as it will be, and main is fit to build on. */
export function canJudge(state: State): boolean {
  const { baseline, noise, stopping } = state;
  // No calibration is started once the run is stopping, so then only one that is under way is waited for.
  const learning = noise === "unknown" && (!stopping || isPending(state, "noise"));
  return baseline.measurement !== undefined && !learning && !differenceOfMain(state);
}

/** Whether one evaluation would answer both requests. */
export function isAlike(one: EvaluationRequest, other: EvaluationRequest): boolean {
  return (
    one.tree === other.tree &&
    feeds(one, traitsOf(other).feeds) &&
    one.command === other.command &&
    (!feeds(one, "behaviour") || one.purpose === other.purpose) &&
    one.clean === other.clean &&
    one.run?.as === other.run?.as &&
    one.run?.number === other.run?.number &&
    one.against?.tree === other.against?.tree
  );
}

/** The evaluation, waiting or running, that would answer `request` too. */
export function pendingLike(state: State, request: EvaluationRequest): Evaluation | undefined {
  // Two adoptions are never merged into one, since each receipt records what the owner said.
  return feeds(request, "adoption") ? undefined : [...state.evaluations.values()].find((one) => isAlike(one, request));
}
