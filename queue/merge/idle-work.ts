import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { verdictKey } from "../../run/lookups.ts";
import { isSpare } from "../../run/purposes.ts";
import type { State } from "../../run/state.ts";
import { hasIdleTime, IDLE_SHARE } from "../evaluation/comparisons.ts";
import type { Train } from "./plan.ts";
import { prospectOf, winner } from "./prospect.ts";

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
    // As if it had just been submitted again, unless the machine or the tree has failed meanwhile.
    const prospect = car && prospectOf(state, policy, undecided, car.merged, base, state.seq + 1);
    return {
      undecided,
      prospect,
      hopeless: Number(state.verdicts.get(verdictKey(car?.merged.tree ?? "", base.tree))?.verdict?.hopeless === true),
    };
  });
  for (const { undecided, prospect } of open.sort((one, other) => one.hopeless - other.hopeless)) {
    const { pr, rounds } = undecided;
    // The lane has pushed other work to that branch, or deleted it.
    if (state.branches.get(pr.branch) !== pr) continue;
    if (prospect && (winner(prospect) || (prospect.is === "wanted" && prospect.ahead)))
      return { wanted, tasks: [{ id: `reopen.${pr.id}`, is: "reopen", pr, base }] };
    if (rounds >= MOST_ROUNDS || wanted.length >= room) continue;
    if (!prospect) return { wanted, tasks: [{ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base }] };
    if (prospect.is === "wanted")
      wanted.push(...prospect.requests.map((request) => ({ ...request, purpose: "idle" as const })));
  }
  return { wanted, tasks: [] };
}
