import type { EvaluationOrder } from "../../api/orders.ts";
import { coresUsed } from "../../machine/cpus.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { judgingOf } from "../../run/judging/noise.ts";
import { differenceOfMain } from "../../run/judging/same.ts";
import { isPending } from "../../run/lookups.ts";
import { estimatingPairs } from "../../run/methods/paired.ts";
import { methodOf } from "../../run/methods/registry.ts";
import { feeds, traitsOf } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import type { Sampling } from "../../score/deciding/sampling.ts";
import type { Settings } from "../../settings/settings.ts";
import { milliseconds } from "../../text/units.ts";

const ADOPTION = { runs: 2, pairs: 8 };
const CONFIRMING_PAIRS = 60;
const HOLDOUT_RUNS = 3;
/** A new evaluator's noise is learnt from as many runs as the first one's. */
const RESCORING_RUNS = 3;

/** How long a noisy score's runs take and how many cores they use, so that a worker can keep lanes away. */
export function timingOf(state: State, comparing: boolean): EvaluationOrder["timing"] {
  const { usualRun } = state;
  return judgingOf(state).needsPartner || comparing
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

export function samplingFor(state: State, policy: Policy, evaluation: Evaluation): Sampling {
  const { against, continues, owner, claimed } = evaluation;
  const [{ repeats }, { needsPartner, oneRunDecides }] = [policy, judgingOf(state)];
  const repeat = (times: number): Sampling => ({ kind: "repeat", times });
  if (feeds(evaluation, "noise")) return calibrationSampling(state.settings, state.baseline.measurement?.samples[0]);
  if (feeds(evaluation, "holdout")) {
    // A win's holdout is run twice, since it may be noisy although the evaluator is not.
    if (!against) return repeat(claimed === undefined ? 1 : 2);
    if (claimed === undefined) return { ...repeat(needsPartner ? HOLDOUT_RUNS : 1), main: against.commit };
    return { kind: "holdout", main: against.commit, claimed, time_ms: milliseconds(state.settings.decide_time) };
  }
  if (feeds(evaluation, "adoption")) {
    // It is compared with main to learn what it changed, unless main is broken or the evaluator changes.
    if (against && needsPartner && !owner?.rescores && !state.health.main)
      return estimatingPairs(state, evaluation, ADOPTION.pairs);
    return repeat(repeats !== "auto" ? repeats : owner?.rescores ? RESCORING_RUNS : ADOPTION.runs);
  }
  if (against && feeds(evaluation, "headline")) {
    const most = repeats !== "auto" ? Math.max(2, repeats) : oneRunDecides ? 2 : CONFIRMING_PAIRS;
    return estimatingPairs(state, evaluation, most);
  }
  const once = !against && (continues || evaluation.run || feeds(evaluation, "health"));
  return (!once && methodOf(state).sampling(state, policy, evaluation)) || repeat(1);
}

/** Whether the baseline has been measured, its noise is learnt as far as it will be, and main is fit to build on. */
export function canJudge(state: State): boolean {
  const { baseline, stopping } = state;
  // No calibration is started once the run is stopping, so then only one that is under way is waited for.
  const learning = judgingOf(state).learning && (!stopping || isPending(state, "noise"));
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
