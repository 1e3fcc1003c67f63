import type { Policy } from "../../receipts/policy.ts";
import { hasChanged } from "../../run/context.ts";
import type { Candidate, EvaluationRequest, Obstacle } from "../../run/events.ts";
import { exactBreach, needsComparing, tieWonOver } from "../../run/judging.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import { pooledNoise } from "../../run/noise.ts";
import type { Measurement, Queued, State } from "../../run/state.ts";
import { compareExactly } from "../../score/compare.ts";
import { agree, beats, mean } from "../../score/gain.ts";
import { withTiebreak } from "../../score/tiebreak.ts";
import { needsSecondRun } from "../evaluation/rules.ts";
import type { Base, Judged } from "./judged.ts";
import type { RunWanted } from "./pooled.ts";
import { pooledStanding } from "./pooled.ts";

// What is known of one tree against the tree that it would replace.

/** What to measure next. There are no `requests` while only the base's score is lacking. */
export type Wanted = {
  is: "wanted";
  requests: EvaluationRequest[];
  /** Runs that may not be needed, for slots that are free. */
  spare?: EvaluationRequest[];
  /** The tree has beaten its base already, and these runs only confirm that. */
  ahead?: boolean;
};

export type Assessment =
  | Judged
  | Wanted
  | { is: "barred"; obstacle: Obstacle; measurement?: Measurement }
  | { is: "failed"; measurement: Measurement }
  | { is: "unmeasured"; reason: string };

function failureOf(state: State, key: string, { seq }: Queued): Assessment | undefined {
  const failed = state.failedEvaluations.get(key);
  // A tree that `give_up` stopped is not tried again. Any other failure may have been chance, so a new submission gets
  // a new try.
  if (!failed || (failed.seq < seq && !("measurement" in failed && failed.measurement.failure?.gave_up)))
    return undefined;
  return "reason" in failed
    ? { is: "unmeasured", reason: failed.reason }
    : { is: "failed", measurement: failed.measurement };
}

/**
 * How `candidate` stands against `base`. A comparison that was left undecided before the event `since` is continued.
 */
export function assess(
  state: State,
  policy: Policy,
  queued: Queued,
  candidate: Candidate,
  base: Base,
  since = queued.seq,
): Assessment {
  const { commit, tree, obstacle } = candidate;
  const { lane, tree: work } = queued.pr;
  const asked = (more: Partial<EvaluationRequest>): EvaluationRequest => ({
    purpose: "merge",
    commit,
    tree,
    lane,
    work,
    screened: base.commit,
    ...more,
  });
  const wanted = (requests: EvaluationRequest[], more: Partial<Wanted>): Assessment =>
    requests.map((one) => failureOf(state, verdictKey(one.tree, one.against?.tree), queued)).find(Boolean) ?? {
      is: "wanted",
      requests,
      ...more,
    };
  const want = (more: Partial<EvaluationRequest>, ahead = false): Assessment => wanted([asked(more)], { ahead });
  if (obstacle) return { is: "barred", obstacle };
  const decided = state.verdicts.get(verdictKey(tree, base.tree));
  const against = { commit: base.commit, tree: base.tree };
  const known = scoreKnown(state, tree);
  // Once linked data has changed, earlier scores are void, and only a comparison with this base counts.
  const measurement = decided ?? (hasChanged(state) ? undefined : known);
  const breach = measurement && exactBreach(state, measurement, base.tree);
  if (breach) return { is: "barred", obstacle: { cause: "guard", text: breach }, measurement };

  const open = decided?.verdict?.outcome === "undecided" && decided.seq < since;
  const failed = failureOf(state, tree, queued);
  // An incremental build may hold a stale object file, so a tree that wins on one must win again on a clean build.
  if (decided?.incremental && decided.verdict?.improves) return failed ?? want({ against, clean: true }, true);
  if (decided?.verdict && !open) return { is: "judged", measurement: decided, verdict: decided.verdict };
  if (failed) return failed;
  if (open) return want({ against, continues: decided.receipt });

  const noise = pooledNoise(state);
  if (noise) {
    const { judged, needed, spare } = pooledStanding(state, policy, noise, { ...queued, seq: since }, tree, base);
    const runOf = (run: RunWanted): EvaluationRequest =>
      asked(run.as === "main" ? { ...against, run, screened: undefined } : { run });
    return judged && needed.length === 0 ? judged : wanted(needed.map(runOf), { spare: spare.map(runOf) });
  }
  if (state.noise !== "none" || (known && !agree(known.samples))) return want({ against });
  if (!known) return want({});
  // Until the car ahead has a score, main's is used in its place, so that both cars can be measured at the same time.
  const rival = base.score ?? state.main.score;
  const tie = tieWonOver(state, known, { tree: base.tree, score: base.score });
  if (rival !== null && known.incremental && (tie || beats(policy, mean(known.samples), rival)))
    return want({ clean: true }, true);
  if (rival !== null && needsSecondRun(policy, known.samples, rival)) return want({ continues: known.receipt }, true);
  if (base.score === null) return { is: "wanted", requests: [] };
  const verdict = withTiebreak(compareExactly(policy, mean(known.samples), base.score), tie);
  if (verdict.improves && needsComparing(state, known, base))
    return want({ against, clean: policy.setup_incremental }, true);
  return { is: "judged", measurement: known, verdict };
}

export function winner(assessment: Assessment): Judged | undefined {
  return assessment.is === "judged" && assessment.verdict.improves ? assessment : undefined;
}
