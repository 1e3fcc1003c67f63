import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { verdictKey } from "../../run/lookups.ts";
import { hasIdleTime, IDLE_SHARE } from "../../run/methods/paired.ts";
import { isSpare } from "../../run/purposes.ts";
import type { State } from "../../run/state.ts";
import { assess, winner } from "./assessment.ts";
import type { Train } from "./plan.ts";

// What slots do when nothing else wants them: take more pairs for pull requests that were left undecided.

/** Three times `decide_time` in all. */
const MOST_ROUNDS = 3 / IDLE_SHARE;

function idleSlots(state: State): number {
  const { slots, evaluations, ready, ownerSteps } = state;
  if (ready.size + ownerSteps > 0 || !hasIdleTime(state)) return 0;
  return slots - [...evaluations.values()].filter((one) => !isSpare(one)).length;
}

export function idleWork(state: State, policy: Policy): Pick<Train, "wanted" | "tasks"> {
  const { main: base } = state;
  const wanted: EvaluationRequest[] = [];
  const room = idleSlots(state);
  const open = (room > 0 ? [...state.undecided.values()] : []).map((undecided) => {
    const car = undecided.cars.get(base.tree);
    // Treated as newly submitted, so that its comparison goes on, unless the machine or the tree has failed meanwhile.
    const assessment = car && assess(state, policy, undecided, car.merged, base, state.seq + 1);
    return {
      undecided,
      assessment,
      hopeless: Number(state.verdicts.get(verdictKey(car?.merged.tree ?? "", base.tree))?.verdict?.hopeless === true),
    };
  });
  for (const { undecided, assessment } of open.sort((one, other) => one.hopeless - other.hopeless)) {
    const { pr, rounds } = undecided;
    // The lane has pushed other work to that branch, or deleted it.
    if (state.branches.get(pr.branch) !== pr) continue;
    if (assessment && (winner(assessment) || (assessment.is === "wanted" && assessment.ahead)))
      return { wanted, tasks: [{ id: `reopen.${pr.id}`, is: "reopen", pr, base }] };
    if (rounds >= MOST_ROUNDS || wanted.length >= room) continue;
    if (!assessment) return { wanted, tasks: [{ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base }] };
    if (assessment.is === "wanted")
      wanted.push(...assessment.requests.map((request) => ({ ...request, purpose: "idle" as const })));
  }
  return { wanted, tasks: [] };
}
