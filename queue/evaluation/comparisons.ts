import type { Policy } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import { isCoarseWin } from "../../run/judging.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import { pairsAllowed, residualsOn } from "../../run/noise.ts";
import { decidesPull, feeds, isSpare } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import { agree } from "../../score/gain.ts";
import { guardedNames } from "../../score/guards.ts";
import { calmNoise, rootMeanSquare } from "../../score/noise.ts";
import { SURE_RUNS } from "../../score/precision.ts";
import { MOST_PAIRS, type Sampling } from "../../score/sampling.ts";
import type { PairPlan } from "../../score/schemas.ts";
import { milliseconds } from "../../text/units.ts";

// How many pairs a comparison takes, and what it may assume.

const CONFIRMING_PAIRS = 60;
const ADOPTION_PAIRS = 8;
const GUARD_RUNS = 5;

/**
 * An idle slot measures for only this share of `decide_time` at once, since it loses its runs if other work cancels it.
 */
export const IDLE_SHARE = 1 / 4;

/** Whether idle slots will continue a comparison that is left undecided. They do not if timings pause the lanes. */
export function hasIdleTime({ stopping, isolation, sessions }: State): boolean {
  return !stopping && !(isolation === "paused" && sessions.size > 0);
}

export function comparisonSampling(
  state: State,
  repeats: Policy["repeats"],
  evaluation: Evaluation,
  against: Revision,
): Sampling {
  const { continues, tree } = evaluation;
  const time = milliseconds(state.settings.decide_time);
  const residuals = residualsOn(state, evaluation.worker);
  const fresh: PairPlan = {
    pairs: pairsAllowed(state),
    noise: calmNoise(residuals),
    usual: rootMeanSquare(residuals) || undefined,
  };
  const usual = {
    kind: "pairs",
    main: against.commit,
    earlier: { candidate: [], main: [] },
    plan: fresh,
    time_ms: time,
  } as const satisfies Partial<Sampling>;
  if (feeds(evaluation, "adoption")) return { ...usual, least: 2, most: ADOPTION_PAIRS, fixed: true };
  if (feeds(evaluation, "headline")) {
    // The number of pairs is fixed beforehand, so the estimate is free of the luck that helped each merge to win.
    const most = repeats === "auto" ? (state.noise === "none" ? 2 : CONFIRMING_PAIRS) : Math.max(2, repeats);
    return { ...usual, least: Math.min(3, most), most, fixed: true };
  }
  if (repeats !== "auto") return { kind: "compare", main: against.commit, times: Math.max(2, repeats) };

  // The score looks exact, so only its few digits or a noisy guard can have asked for this.
  const known = scoreKnown(state, tree);
  const rival = against.tree === state.main.tree ? state.main.score : (scoreKnown(state, against.tree)?.score ?? null);
  const coarse = state.noise === "none" && known !== undefined && isCoarseWin(state, known.samples, rival);
  if (state.noise === "none" && decidesPull(evaluation) && known && agree(known.samples) && !coarse)
    return {
      kind: "compare",
      main: against.commit,
      times: guardedNames(state.policy?.guards).length > 0 ? GUARD_RUNS : 2,
    };
  const before = continues ? state.verdicts.get(verdictKey(tree, against.tree)) : undefined;
  const earlier = { candidate: before?.samples ?? [], main: before?.main_samples ?? [] };
  const attempt = before ? before.verdict?.plan?.attempt : (state.attempts.get(evaluation.work ?? "")?.length ?? 0) + 1;
  const spare = isSpare(evaluation);
  const hurry = !spare && (hasIdleTime(state) || state.ready.size > 1);
  return {
    ...usual,
    earlier,
    plan: { ...fresh, attempt },
    least: coarse && !before ? SURE_RUNS : 1,
    most: MOST_PAIRS,
    fixed: false,
    hurry,
    time_ms: spare ? time * IDLE_SHARE : time,
  };
}
