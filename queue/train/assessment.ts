import type { Policy } from "../../receipts/policy.ts";
import type { Candidate, EvaluationRequest, Obstacle } from "../../run/events.ts";
import { hasChanged } from "../../run/judging/context.ts";
import { exactBreach } from "../../run/judging/metrics.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import type { Base, Judged, Standing, Wanted } from "../../run/methods/method.ts";
import { isCutShort } from "../../run/methods/paired.ts";
import { methodOf } from "../../run/methods/registry.ts";
import type { Measurement, Queued, State } from "../../run/state.ts";

// What is known of one tree against the tree that it would replace.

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

/** How `candidate` stands against `base`. A comparison that was left undecided before the event `since` is continued. */
export function assess(
  state: State,
  policy: Policy,
  queued: Queued,
  candidate: Candidate,
  base: Base,
  since = queued.seq,
): Assessment {
  const { commit, tree, obstacle } = candidate;
  const usual = { commit, tree, lane: queued.pr.lane, work: queued.pr.tree, screened: base.commit };
  const asked = (more: Partial<EvaluationRequest>): EvaluationRequest => ({ purpose: "merge", ...usual, ...more });
  const against = { commit: base.commit, tree: base.tree };
  const answer = (standing: Standing = { is: "wanted", requests: [{ against }] }): Assessment => {
    if (standing.is === "judged") return standing;
    const requests = standing.requests.map(asked);
    const failed = requests.map((one) => failureOf(state, verdictKey(one.tree, one.against?.tree), queued));
    return failed.find(Boolean) ?? { ...standing, requests, spare: standing.spare?.map(asked) };
  };
  if (obstacle) return { is: "barred", obstacle };
  const decided = state.verdicts.get(verdictKey(tree, base.tree));
  // Once linked data has changed, earlier scores are void, and only a comparison with this base counts.
  const measurement = decided ?? (hasChanged(state) ? undefined : scoreKnown(state, tree));
  const breach = measurement && exactBreach(state, measurement, base.tree);
  if (breach) return { is: "barred", obstacle: { cause: "guard", text: breach }, measurement };

  const open = decided?.verdict?.outcome === "undecided" && (decided.seq < since || isCutShort(decided.verdict));
  const failed = failureOf(state, tree, queued);
  // An incremental build may hold a stale object file, so a tree that wins on one must win again on a clean build.
  if (decided?.incremental && decided.verdict?.improves)
    return failed ?? answer({ is: "wanted", requests: [{ against, clean: true }], ahead: true });
  if (decided?.verdict && !open) return { is: "judged", measurement: decided, verdict: decided.verdict };
  if (failed) return failed;
  if (open) return answer({ is: "wanted", requests: [{ against, continues: decided.receipt }] });
  return answer(methodOf(state).assess?.({ state, policy, queued: { ...queued, seq: since }, tree, base }));
}

export function winner(assessment: Assessment): Judged | undefined {
  return assessment.is === "judged" && assessment.verdict.improves ? assessment : undefined;
}
