import type { EvaluationOrder } from "../../api/orders.ts";
import { coresUsed } from "../../machine/cpus.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { exactBreach, guardedOf, guardsNeedComparing, metricsOf } from "../../run/judging.ts";
import { isPending } from "../../run/lookups.ts";
import { feeds, isAwaited, traitsOf } from "../../run/purposes.ts";
import type { Evaluation, Measurement, State } from "../../run/state.ts";
import { compareExactly } from "../../score/compare.ts";
import { agree, beats, mean } from "../../score/gain.ts";
import type { Sampling } from "../../score/sampling.ts";
import { comparisonSampling } from "./comparisons.ts";

const CALIBRATION_RUNS = 2;
const HOLDOUT_RUNS = 3;
/** A new evaluator's noise is learnt from as many runs as the first one's. */
const RESCORING_RUNS = 3;

/** How long a noisy score's runs take and how many cores they use, so that a worker can keep lanes away. */
export function timingOf({ noise, usualRun }: State, comparing: boolean): EvaluationOrder["timing"] {
  return noise === "noisy" || comparing
    ? { ms: usualRun?.ms ?? 0, cores: usualRun ? coresUsed(usualRun) : 1 }
    : undefined;
}

export function samplingFor(state: State, { repeats }: Policy, evaluation: Evaluation): Sampling {
  const { against, continues, owner } = evaluation;
  const repeat = (times: number): Sampling => ({ kind: "repeat", times });
  const noisy = state.noise === "noisy";
  if (feeds(evaluation, "holdout"))
    return against ? { kind: "compare", main: against.commit, times: noisy ? HOLDOUT_RUNS : 1 } : repeat(1);
  const adopting = feeds(evaluation, "adoption");
  // Under noise, only runs beside main tell what the owner's step changed. But the step may be there to mend main.
  if (against && (!adopting || (noisy && !owner?.rescores && !state.health.main)))
    return comparisonSampling(state, repeats, evaluation, against);
  if (continues || feeds(evaluation, "health")) return repeat(1);
  if (feeds(evaluation, "noise") || (adopting && repeats === "auto"))
    return repeat(owner?.rescores ? RESCORING_RUNS : CALIBRATION_RUNS);
  const lanesOwn = isAwaited(evaluation) && !adopting;
  if (repeats !== "auto") return repeat(lanesOwn ? 1 : repeats);
  // In a train, each car's first score is wanted at once: it says whether those behind it are worth a second.
  const alone = feeds(evaluation, "gate") && (lanesOwn || state.slots === 1 || state.ready.size === 1);
  return alone && state.flow.gated && state.noise === "none" && state.main.score !== null
    ? { kind: "confirm", main: state.main.score }
    : repeat(1);
}

/** A change can bring randomness with it, so a winner is measured once more. */
export function needsSecondRun(policy: Policy, samples: number[], rival: number): boolean {
  return policy.repeats === "auto" && samples.length < 2 && beats(policy, mean(samples), rival);
}

/** The verdict against the current main that `samples` carry alone, if they are free of noise. */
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
  if (
    beats(policy, mean(samples), main.score) &&
    (measured.incremental || guardsNeedComparing(state, measured, main.tree))
  )
    return undefined;
  return {
    main: { ...main, score: main.score, samples: [], metrics: guardedOf(state, metricsOf(state, main.tree)) },
    verdict: compareExactly(policy, mean(samples), main.score),
  };
}

/** Whether the baseline has been measured, and its noise learnt as far as it will be. */
export function canJudge(state: State): boolean {
  const { baseline, noise, stopping } = state;
  // Nothing asks for a calibration once the run is stopping.
  const learning = noise === "unknown" && (!stopping || isPending(state, "noise"));
  return baseline.measurement !== undefined && !learning;
}

/** The evaluation, waiting or running, that would answer `request` too. */
export function pendingLike(state: State, request: EvaluationRequest): Evaluation | undefined {
  const { tree, command, against } = request;
  // Each adoption carries the owner's own words.
  if (feeds(request, "adoption")) return undefined;
  return [...state.evaluations.values()].find(
    (one) =>
      one.tree === tree &&
      feeds(one, traitsOf(request).feeds) &&
      one.command === command &&
      one.clean === request.clean &&
      one.against?.tree === against?.tree,
  );
}
