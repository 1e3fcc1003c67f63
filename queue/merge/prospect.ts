import type { Policy } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Candidate, EvaluationRequest, Obstacle } from "../../run/events.ts";
import { exactBreach, guardsNeedComparing } from "../../run/judging.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import type { Measurement, Queued, State } from "../../run/state.ts";
import { compareExactly } from "../../score/compare.ts";
import { agree, beats, mean } from "../../score/gain.ts";
import type { Comparison } from "../../score/schemas.ts";
import { needsSecondRun } from "../evaluation/rules.ts";

// What is known of one tree against the tree that it would replace.

/** Main, or the car ahead in the merge train. Its score is null until it has been measured. */
export type Base = Revision & { score: number | null };

export type Judged = { is: "judged"; measurement: Measurement; verdict: Comparison };

/** `request` is left out while only the base's score is lacking. */
export type Wanted = { is: "wanted"; request?: EvaluationRequest };

export type Prospect =
  | Judged
  | Wanted
  | { is: "barred"; obstacle: Obstacle; measurement?: Measurement }
  | { is: "failed"; measurement: Measurement }
  | { is: "unmeasured"; reason: string };

function setbackOf(state: State, key: string, { seq }: Queued): Prospect | undefined {
  const setback = state.setbacks.get(key);
  if (!setback || setback.seq < seq) return undefined;
  return "reason" in setback
    ? { is: "unmeasured", reason: setback.reason }
    : { is: "failed", measurement: setback.measurement };
}

export function prospectOf(state: State, policy: Policy, queued: Queued, candidate: Candidate, base: Base): Prospect {
  const { commit, tree, obstacle } = candidate;
  const want = (more: Partial<EvaluationRequest>): Prospect => {
    const { lane, tree: work } = queued.pr;
    const request: EvaluationRequest = { purpose: "merge", commit, tree, lane, work, screened: base.commit, ...more };
    return setbackOf(state, verdictKey(tree, more.against?.tree), queued) ?? { is: "wanted", request };
  };
  if (obstacle) return { is: "barred", obstacle };
  const decided = state.verdicts.get(verdictKey(tree, base.tree));
  const against = { commit: base.commit, tree: base.tree };
  const known = scoreKnown(state, tree);
  // Once data has changed, only runs beside this base say how the tree stands.
  const measurement = decided ?? (state.links.changed ? undefined : known);
  const breach = measurement && exactBreach(state, measurement, base.tree);
  if (breach) return { is: "barred", obstacle: { cause: "guard", text: breach }, measurement };
  // An undecided verdict from before this submission is where the comparison goes on from.
  const open =
    decided?.verdict?.outcome === "undecided" && (decided.seq < queued.seq || decided.verdict.plan?.learning);
  const failed = setbackOf(state, tree, queued);
  // An incremental build may hold a stale object, so a win on one only earns a clean build.
  if (decided?.incremental && decided.verdict?.improves) return failed ?? want({ against, clean: true });
  if (decided?.verdict && !open) return { is: "judged", measurement: decided, verdict: decided.verdict };
  if (failed) return failed;
  if (open) return want({ against, continues: decided.receipt });

  if (state.noise !== "none" || (known && !agree(known.samples))) return want({ against });
  if (!known) return want({});
  // While the car ahead has no score, main's stands in, so that the two are measured side by side.
  const rival = base.score ?? state.main.score;
  if (rival !== null && known.incremental && beats(policy, mean(known.samples), rival)) return want({ clean: true });
  if (rival !== null && needsSecondRun(policy, known.samples, rival)) return want({ continues: known.receipt });
  if (base.score === null) return { is: "wanted" };
  const verdict = compareExactly(policy, mean(known.samples), base.score);
  if (verdict.improves && guardsNeedComparing(state, known, base.tree))
    return want({ against, clean: policy.setup_incremental });
  return { is: "judged", measurement: known, verdict };
}

export function winner(prospect: Prospect): Judged | undefined {
  return prospect.is === "judged" && prospect.verdict.improves ? prospect : undefined;
}
