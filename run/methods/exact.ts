import type { Policy } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import { compareExactly } from "../../score/deciding/compare.ts";
import { isCoarse, isFewSteps, SURE_RUNS } from "../../score/deciding/precision.ts";
import type { Sampling } from "../../score/deciding/sampling.ts";
import { agree, beats, mean } from "../../score/gain.ts";
import { guardedNames } from "../../score/guards/guards.ts";
import { withTiebreak } from "../../score/guards/tiebreak.ts";
import type { EvaluationRequest } from "../events.ts";
import { exactBreach, guardedOf, guardsNeedComparing, metricsOf, tieWonOver } from "../judging/metrics.ts";
import { judgingOf } from "../judging/noise.ts";
import { scoreKnown } from "../lookups.ts";
import { decidesPull, feeds, isAwaited } from "../purposes.ts";
import type { Measurement, State } from "../state.ts";
import { fixed } from "./fixed.ts";
import { type Base, type Method, type Standing, wantBeside } from "./method.ts";
import { decidingPairs } from "./paired.ts";

// Judging a score that has shown no noise. A tree is run alone, and its score is held against the stored one of its base.
// A winner is run again, since a change can bring randomness with it. If its runs disagree, it is compared in pairs.

const GUARD_RUNS = 5;

type Scored = Pick<Measurement, "samples" | "metrics" | "scatter" | "incremental">;

/** Whether a win is of a few steps of a score with few digits, which a change in the machine's speed could give. */
function isCoarseWin({ strict, repeats }: Policy, samples: number[], rival: number | null): boolean {
  return strict === true && repeats === "auto" && isCoarse(mean(samples), rival ?? Number.NaN);
}

/** Whether `samples` beat `rival`, and are too few to be sure of that. A gain of a few steps could be rounding. */
export function isUnconfirmed(policy: Policy, samples: number[], rival: number): boolean {
  const score = mean(samples);
  const needed = policy.strict && isFewSteps(score, rival) && !isCoarse(score, rival) ? SURE_RUNS : 2;
  return policy.repeats === "auto" && agree(samples) && beats(policy, score, rival) && samples.length < needed;
}

function needsComparing(state: State, policy: Policy, measured: Scored, base: Base): boolean {
  return isCoarseWin(policy, measured.samples, base.score) || guardsNeedComparing(state, measured, base.tree);
}

export const exact: Method = {
  assess({ state, policy, tree, base }): Standing {
    const known = scoreKnown(state, tree);
    if (!known) return { is: "wanted", requests: [{}] };
    if (!agree(known.samples)) return wantBeside({ base });
    const confirm = (request: Partial<EvaluationRequest>): Standing => ({
      is: "wanted",
      requests: [request],
      ahead: true,
    });
    // Until the car ahead has a score, main's is used in its place, so that both cars can be measured at the same time.
    const rival = base.score ?? state.main.score ?? Number.NaN;
    const tie = tieWonOver(state, known, { tree: base.tree, score: base.score });
    if (known.incremental && (tie || beats(policy, mean(known.samples), rival))) return confirm({ clean: true });
    if (isUnconfirmed(policy, known.samples, rival)) return confirm({ continues: known.receipt });
    if (base.score === null) return { is: "wanted", requests: [] };
    const verdict = withTiebreak(compareExactly(policy, mean(known.samples), base.score), tie);
    return verdict.improves && needsComparing(state, policy, known, base)
      ? confirm({ against: { commit: base.commit, tree: base.tree }, clean: policy.setup_incremental })
      : { is: "judged", measurement: known, verdict };
  },

  beside(state, policy, evaluation, main): Sampling {
    if (policy.repeats !== "auto") return fixed.beside(state, policy, evaluation, main);
    const { samples = [] } = scoreKnown(state, evaluation.tree) ?? {};
    const rival = main.tree === state.main.tree ? state.main.score : (scoreKnown(state, main.tree)?.score ?? null);
    if (isCoarseWin(policy, samples, rival)) return decidingPairs(state, evaluation, main, SURE_RUNS);
    // If the score is settled, only a noisy guard can have asked for this.
    return decidesPull(evaluation) && samples.length > 0 && agree(samples)
      ? { kind: "compare", main: main.commit, times: guardedNames(policy.guards).length > 0 ? GUARD_RUNS : 2 }
      : decidingPairs(state, evaluation, main);
  },

  // With several cars, a winner's second run is not made at once. Each first score is wanted quickly, to see which cars
  // deserve a second.
  alone({ slots, ready, flow, main }, _, evaluation): Sampling {
    const only = feeds(evaluation, "gate") && (isAwaited(evaluation) || slots === 1 || ready.size === 1);
    return only && flow.gated && main.score !== null
      ? { kind: "confirm", main: main.score }
      : { kind: "repeat", times: 1 };
  },
};

/** The verdict against today's main that a tree's own samples give, if they give one. */
export function exactVerdict(state: State, measured: Scored): Pick<Predicate, "main" | "verdict"> | undefined {
  const { policy, main, flow, ownerSteps } = state;
  const { samples } = measured;
  if (!policy || main.score === null || !flow.gated || !judgingOf(state).oneRunDecides) return undefined;
  // A verdict would let a lane push to main ahead of the owner.
  if (ownerSteps > 0 || samples.length === 0 || !agree(samples)) return undefined;
  if (isUnconfirmed(policy, samples, main.score) && !exactBreach(state, measured, main.tree)) return undefined;
  const verdict = withTiebreak(compareExactly(policy, mean(samples), main.score), tieWonOver(state, measured, main));
  if (verdict.improves && (measured.incremental || needsComparing(state, policy, measured, main))) return undefined;
  const metrics = guardedOf(state, metricsOf(state, main.tree));
  return { main: { ...main, score: main.score, samples: [], metrics }, verdict };
}
