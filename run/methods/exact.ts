import type { Policy } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import { isCoarse, isFewSteps, SURE_RUNS } from "../../score/deciding/precision.ts";
import type { Sampling } from "../../score/deciding/sampling.ts";
import { compareExactly } from "../../score/deciding/verdict.ts";
import { agree, beats, mean } from "../../score/gain.ts";
import { guardedNames } from "../../score/guards/guards.ts";
import { withTiebreak } from "../../score/guards/tiebreak.ts";
import { exactBreach, guardedOf, guardsNeedComparing, metricsOf, tieWonOver } from "../judging/metrics.ts";
import { scoreKnown } from "../lookups.ts";
import { decidesPull, feeds, isAwaited } from "../purposes.ts";
import type { Measurement, State } from "../state.ts";
import { fixed } from "./fixed.ts";
import type { Base, Method, Standing } from "./method.ts";
import { decidingPairs } from "./paired.ts";

// Judging a score that has shown no noise. A tree is run alone, and its score is held against the stored one of its base.
// A winner is run again, since a change can bring randomness with it. If its runs disagree, it is compared in pairs.

const GUARD_RUNS = 5;

type Scored = Pick<Measurement, "samples" | "metrics" | "scatter" | "incremental">;

export const exact: Method = {
  applies: ({ noise }) => noise === "none",

  assess({ state, policy, tree, base }): Standing | undefined {
    const known = scoreKnown(state, tree);
    if (!known) return { is: "wanted", requests: [{}] };
    if (!agree(known.samples)) return undefined;
    // Until the car ahead has a score, main's is used in its place, so that both cars can be measured at the same time.
    const rival = base.score ?? state.main.score ?? Number.NaN;
    const verdict = withTiebreak(compareExactly(policy, mean(known.samples), rival), tieWonOver(state, known, base));
    const ahead = { is: "wanted", ahead: true } as const;
    if (known.incremental && verdict.improves) return { ...ahead, requests: [{ clean: true }] };
    if (isUnconfirmed(policy, known.samples, rival)) return { ...ahead, requests: [{ continues: known.receipt }] };
    if (base.score === null) return { is: "wanted", requests: [] };
    if (!verdict.improves || !needsComparing(state, policy, known, base))
      return { is: "judged", measurement: known, verdict };
    return {
      ...ahead,
      requests: [{ against: { commit: base.commit, tree: base.tree }, clean: policy.setup_incremental }],
    };
  },

  sampling(state, policy, evaluation): Sampling | undefined {
    const { slots, ready, flow, main } = state;
    const { against, tree } = evaluation;
    if (!against) {
      // With several cars, a winner's second run waits. Each first score is wanted quickly, to see which cars deserve one.
      const only =
        flow.gated && feeds(evaluation, "gate") && (isAwaited(evaluation) || slots === 1 || ready.size === 1);
      return only && main.score !== null ? { kind: "confirm", rival: main.score } : undefined;
    }
    if (fixed.applies(state)) return fixed.sampling(state, policy, evaluation);
    const { samples = [] } = scoreKnown(state, tree) ?? {};
    const rival = against.tree === main.tree ? main.score : scoreKnown(state, against.tree)?.score;
    if (isCoarseWin(policy, samples, rival)) return decidingPairs(state, evaluation, SURE_RUNS);
    if (!decidesPull(evaluation) || samples.length === 0 || !agree(samples)) return decidingPairs(state, evaluation);
    // The score is settled, so only a noisy guard can have asked for this.
    return { kind: "repeat", main: against.commit, times: guardedNames(policy.guards).length > 0 ? GUARD_RUNS : 2 };
  },
};

/** Whether a win is of a few steps of a score with few digits, which a change in the machine's speed could give. */
function isCoarseWin({ strict, repeats }: Policy, samples: number[], rival?: number | null): boolean {
  return strict === true && repeats === "auto" && isCoarse(mean(samples), rival ?? Number.NaN);
}

function needsComparing(state: State, policy: Policy, measured: Scored, base: Base): boolean {
  return isCoarseWin(policy, measured.samples, base.score) || guardsNeedComparing(state, measured, base.tree);
}

/** Whether `samples` beat `rival`, and are too few to be sure of that. A gain of a few steps could be rounding. */
export function isUnconfirmed(policy: Policy, samples: number[], rival: number): boolean {
  const score = mean(samples);
  const needed = policy.strict && isFewSteps(score, rival) && !isCoarse(score, rival) ? SURE_RUNS : 2;
  return policy.repeats === "auto" && agree(samples) && beats(policy, score, rival) && samples.length < needed;
}

/** The verdict against today's main that a tree's own samples give, if they give one. */
export function exactVerdict(state: State, measured: Scored): Pick<Predicate, "main" | "verdict"> | undefined {
  const { policy, main, flow, ownerSteps } = state;
  const { samples } = measured;
  if (!policy || main.score === null || !flow.gated || !exact.applies(state)) return undefined;
  // A verdict would let a lane push to main ahead of the owner.
  if (ownerSteps > 0 || samples.length === 0 || !agree(samples)) return undefined;
  if (isUnconfirmed(policy, samples, main.score) && !exactBreach(state, measured, main.tree)) return undefined;
  const verdict = withTiebreak(compareExactly(policy, mean(samples), main.score), tieWonOver(state, measured, main));
  if (verdict.improves && (measured.incremental || needsComparing(state, policy, measured, main))) return undefined;
  const metrics = guardedOf(state, metricsOf(state, main.tree));
  return { main: { ...main, score: main.score, samples: [], metrics }, verdict };
}
