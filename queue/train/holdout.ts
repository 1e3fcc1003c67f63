import { maySkip } from "../../receipts/checks.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { type Finding, passed } from "../../run/judging/checks.ts";
import { hasChanged, holdoutContext } from "../../run/judging/context.ts";
import { holdoutStep } from "../../run/judging/metrics.ts";
import { judgingOf } from "../../run/judging/noise.ts";
import { verdictKey } from "../../run/lookups.ts";
import type { Base, Judged } from "../../run/methods/method.ts";
import type { Holdout, Queued, State } from "../../run/state.ts";
import { judgeHoldout, shareGained } from "../../score/deciding/holdout.ts";
import { gain, gainNeeded, scoreBefore } from "../../score/gain.ts";

// The holdout's check of a win. Lanes read what it finds, so that never has a score.

type Win = Omit<Judged, "is"> & { state: State; policy: Policy; queued: Queued; base: Base };

const FAULTS = {
  machine: "its holdout could not be measured",
  main: "the holdout fails on main itself, so there is nothing to compare with until the owner mends that",
};
const REFUSED: Finding = {
  outcome: "failed",
  evidence: "it wins on the evaluator, but does not pass the holdout. It may fit the visible data too closely.",
};
const IN_DOUBT: Finding = {
  outcome: "unavailable",
  evidence: "the holdout is too noisy to show that its gain is real",
};

/** Main's stored holdout score can be used only if the holdout is exact and unchanged. */
function needsMainBeside(state: State, base: Base): boolean {
  const known = state.holdouts.get(base.tree);
  const unusable = known && (known.score === null || known.context !== holdoutContext(state));
  return judgingOf(state).needsPartner || hasChanged(state, "holdout") || unusable === true;
}

export function holdoutAnswer(
  win: Win,
  beside = needsMainBeside(win.state, win.base),
): Finding | { outcome: "pending"; request?: EvaluationRequest } {
  const { state, policy, queued, measurement, verdict, base } = win;
  const { goal, holdout_tolerance: tolerance } = policy;
  const { commit, tree } = measurement;
  const score = measurement.score ?? 0;
  const claimed = shareGained(goal, score, scoreBefore(goal, score, verdict.gain));
  const [skippable, tested] = [maySkip(policy, "holdout"), policy.strict && tolerance === undefined];
  const verdictOn = ({ samples }: Holdout): string | undefined =>
    tested && samples ? judgeHoldout({ goal, claimed }, samples, true) : undefined;

  const known = state.holdouts.get(beside ? verdictKey(tree, base.tree) : tree);
  // A failure or a doubt from before this submission is not held against it.
  const spent = known && known.seq < queued.seq && (known.score === null || verdictOn(known) === "in_doubt");
  if (!known || known.context !== holdoutContext(state) || spent) {
    const against = beside ? { commit: base.commit, tree: base.tree } : undefined;
    const request = { commit, tree, lane: queued.pr.lane, against, claimed: tested ? claimed : undefined };
    return { outcome: "pending", request: { purpose: "holdout", ...request } };
  }
  if (known.fault) return { outcome: skippable ? "skipped" : "unavailable", evidence: FAULTS[known.fault] };
  if (known.score === null)
    return skippable ? { outcome: "skipped", evidence: "the holdout failed on this tree" } : REFUSED;
  if (skippable) return passed();
  const step = holdoutStep(state, tree, base.tree);
  if (!step) return { outcome: "pending" };
  if (tolerance !== undefined) {
    const allowed = gainNeeded({ goal, min_improvement: tolerance }, step.before);
    return gain(goal, step.before, step.score) <= allowed * (1 + 1e-9) ? passed() : REFUSED;
  }
  if (beside) return verdictOn(known) === "passed" ? passed() : verdictOn(known) === "in_doubt" ? IN_DOUBT : REFUSED;
  // Stored scores can pass a change. Only runs beside main can tell a loss from the holdout's own noise.
  const steady = known.scatter === 0 && !state.holdouts.get(base.tree)?.scatter;
  const stored = judgeHoldout({ goal, claimed }, { candidate: [step.score], main: [step.before] }, true);
  return steady && stored === "passed" ? passed() : holdoutAnswer(win, true);
}
