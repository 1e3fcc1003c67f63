import type { Policy } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import { pairsAllowed } from "../../run/noise.ts";
import { decidesPull, feeds, isSpare } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import { agree } from "../../score/gain.ts";
import { guardedNames } from "../../score/guards.ts";
import { calmNoise, RESIDUALS_NEEDED } from "../../score/noise.ts";
import type { Sampling } from "../../score/sampling.ts";
import type { PairPlan } from "../../score/schemas.ts";
import { milliseconds } from "../../text/units.ts";

// How many pairs a comparison takes, and what it may assume.

const MOST_PAIRS = 500;
const CONFIRMING_PAIRS = 60;
const ADOPTION_PAIRS = 8;
const GUARD_RUNS = 5;
/** Up to here no test can have decided, so the plan may still change. */
const LEARNING_PAIRS = { least: 3, most: 6 };

/** An idle slot works in short spells, since one that is cancelled keeps nothing. */
export const IDLE_SPELLS = 4;

export function comparisonSampling(
  state: State,
  repeats: Policy["repeats"],
  evaluation: Evaluation,
  against: Revision,
): Sampling {
  const { continues, tree } = evaluation;
  const time = milliseconds(state.settings.decide_time);
  const fresh: PairPlan = { pairs: pairsAllowed(state), noise: calmNoise(state.residuals) };
  const usual = {
    kind: "pairs",
    main: against.commit,
    earlier: { candidate: [], main: [] },
    plan: fresh,
    time_ms: time,
  } as const satisfies Partial<Sampling>;
  if (feeds(evaluation, "adoption")) return { ...usual, least: 2, most: ADOPTION_PAIRS, fixed: true };
  if (feeds(evaluation, "headline")) {
    // No result ends it early, so its estimate is free of the luck that made each merge win.
    const most = repeats === "auto" ? (state.noise === "none" ? 2 : CONFIRMING_PAIRS) : Math.max(2, repeats);
    return { ...usual, least: Math.min(3, most), most, fixed: true };
  }
  if (repeats !== "auto") return { kind: "compare", main: against.commit, times: Math.max(2, repeats) };

  // The score is exact, so only a noisy guard can have asked for this.
  const known = scoreKnown(state, tree);
  if (state.noise === "none" && decidesPull(evaluation) && known && agree(known.samples))
    return {
      kind: "compare",
      main: against.commit,
      times: guardedNames(state.policy?.guards).length > 0 ? GUARD_RUNS : 2,
    };
  const before = continues ? state.verdicts.get(verdictKey(tree, against.tree)) : undefined;
  const earlier = { candidate: before?.samples ?? [], main: before?.main_samples ?? [] };
  const [done, kept] = [earlier.main.length, before?.verdict?.plan];
  const more = { ...usual, earlier, least: done === 0 ? 2 : 1, fixed: false };
  // Cars side by side would each have to learn the noise alone. So they stop early on, and share what they saw.
  const sharing = decidesPull(evaluation) && state.slots > 1 && state.residuals.length < RESIDUALS_NEEDED;
  if (sharing && done < Math.min(LEARNING_PAIRS.most, fresh.pairs) && (!kept || kept.learning))
    return { ...more, plan: { pairs: fresh.pairs, learning: true }, most: Math.max(1, LEARNING_PAIRS.least - done) };
  const plan = kept?.learning ? { ...fresh, first_look: done + 1 } : (kept ?? fresh);
  return { ...more, plan, most: MOST_PAIRS, time_ms: isSpare(evaluation) ? time / IDLE_SPELLS : time };
}
