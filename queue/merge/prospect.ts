import type { Policy } from "../../receipts/policy.ts";
import type { Candidate, EvaluationRequest, Obstacle } from "../../run/events.ts";
import { exactBreach, guardsNeedComparing, tieWonOver } from "../../run/judging.ts";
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

export type Prospect =
  | Judged
  | Wanted
  | { is: "barred"; obstacle: Obstacle; measurement?: Measurement }
  | { is: "failed"; measurement: Measurement }
  | { is: "unmeasured"; reason: string };

function setbackOf(state: State, key: string, { seq }: Queued): Prospect | undefined {
  const setback = state.setbacks.get(key);
  // A tree that was given up has had its answer. Any other failure may have been chance.
  if (!setback || (setback.seq < seq && !("measurement" in setback && setback.measurement.failure?.gave_up)))
    return undefined;
  return "reason" in setback
    ? { is: "unmeasured", reason: setback.reason }
    : { is: "failed", measurement: setback.measurement };
}

/** A comparison that was left undecided before the event `since` goes on. */
export function prospectOf(
  state: State,
  policy: Policy,
  queued: Queued,
  candidate: Candidate,
  base: Base,
  since = queued.seq,
): Prospect {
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
  const wanted = (requests: EvaluationRequest[], more: Partial<Wanted>): Prospect =>
    requests.map((one) => setbackOf(state, verdictKey(one.tree, one.against?.tree), queued)).find(Boolean) ?? {
      is: "wanted",
      requests,
      ...more,
    };
  const want = (more: Partial<EvaluationRequest>, ahead = false): Prospect => wanted([asked(more)], { ahead });
  if (obstacle) return { is: "barred", obstacle };
  const decided = state.verdicts.get(verdictKey(tree, base.tree));
  const against = { commit: base.commit, tree: base.tree };
  const known = scoreKnown(state, tree);
  // Once data has changed, only runs beside this base say how the tree stands.
  const measurement = decided ?? (state.links.changed ? undefined : known);
  const breach = measurement && exactBreach(state, measurement, base.tree);
  if (breach) return { is: "barred", obstacle: { cause: "guard", text: breach }, measurement };

  const open = decided?.verdict?.outcome === "undecided" && decided.seq < since;
  const failed = setbackOf(state, tree, queued);
  // An incremental build may hold a stale object, so a win on one only earns a clean build.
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
  // While the car ahead has no score, main's stands in, so that the two are measured side by side.
  const rival = base.score ?? state.main.score;
  const tie = tieWonOver(state, known, { tree: base.tree, score: base.score });
  if (rival !== null && known.incremental && (tie || beats(policy, mean(known.samples), rival)))
    return want({ clean: true }, true);
  if (rival !== null && needsSecondRun(policy, known.samples, rival)) return want({ continues: known.receipt }, true);
  if (base.score === null) return { is: "wanted", requests: [] };
  const verdict = withTiebreak(compareExactly(policy, mean(known.samples), base.score), tie);
  if (verdict.improves && guardsNeedComparing(state, known, base.tree))
    return want({ against, clean: policy.setup_incremental }, true);
  return { is: "judged", measurement: known, verdict };
}

export function winner(prospect: Prospect): Judged | undefined {
  return prospect.is === "judged" && prospect.verdict.improves ? prospect : undefined;
}
