import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { verdictKey } from "../../run/lookups.ts";
import { isSpare } from "../../run/purposes.ts";
import type { State } from "../../run/state.ts";
import { IDLE_SPELLS } from "../evaluation/comparisons.ts";
import type { Train } from "./plan.ts";
import { prospectOf } from "./prospect.ts";

// What slots do when nothing else wants them: take more pairs for pull requests that were left undecided.

/** Three times `decide_time` in all. */
const MOST_ROUNDS = 3 * IDLE_SPELLS;

function idleSlots({ slots, evaluations, ready, stopping, isolation, sessions, ownerSteps }: State): number {
  // Where a timing pauses the lanes, an idle slot is not free.
  if (ready.size + ownerSteps > 0 || stopping || (isolation === "paused" && sessions.size > 0)) return 0;
  return slots - [...evaluations.values()].filter((one) => !isSpare(one)).length;
}

export function idleWork(state: State, policy: Policy): Pick<Train, "wanted" | "tasks"> {
  const { main: base } = state;
  const wanted: EvaluationRequest[] = [];
  const room = idleSlots(state);
  const open = (room > 0 ? [...state.undecided.values()] : []).map((undecided) => {
    const car = undecided.cars.get(base.tree);
    const last = car && state.verdicts.get(verdictKey(car.merged.tree, base.tree));
    return { undecided, car, last, hopeless: Number(last?.verdict?.hopeless === true) };
  });
  for (const { undecided, car, last } of open.sort((one, other) => one.hopeless - other.hopeless)) {
    const { pr, rounds } = undecided;
    // Its lane has moved the branch on, or deleted it.
    if (state.branches.get(pr.branch) !== pr || car?.merged.obstacle) continue;
    if (last?.verdict?.improves) return { wanted, tasks: [{ id: `reopen.${pr.id}`, is: "reopen", pr, base }] };
    if (rounds >= MOST_ROUNDS || wanted.length >= room) continue;
    if (!car) return { wanted, tasks: [{ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base }] };
    const prospect = prospectOf(
      state,
      policy,
      { ...undecided, seq: Math.max(undecided.seq, (last?.seq ?? 0) + 1) },
      car.merged,
      base,
    );
    if (prospect.is === "wanted" && prospect.request) wanted.push({ ...prospect.request, purpose: "idle" });
  }
  return { wanted, tasks: [] };
}
