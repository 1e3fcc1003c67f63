// Testing main against the baseline after it has moved: a change can pass eight seeds, and still be wrong on a ninth.

import { comparesBehaviour } from "../receipts/policy.ts";
import type { NewEvent } from "../run/events.ts";
import { behaviourOfTree, differenceOfMain, inputsOwed, oracleOf, SEEDS_OF_MAIN } from "../run/judging/same.ts";
import { feeds, isSpare } from "../run/purposes.ts";
import type { Evaluation, State } from "../run/state.ts";

function testsOfMain({ evaluations }: State): Evaluation[] {
  return [...evaluations.values()].filter((one) => feeds(one, "behaviour") && one.lane === undefined && !one.inputs);
}

/** Whether main is known to differ from the baseline, or a test that could show that is under way and must finish. */
export function isMainInDoubt(state: State): boolean {
  const mending = differenceOfMain(state) !== undefined && state.behaviour.unmended === undefined;
  return mending || testsOfMain(state).some((one) => !isSpare(one));
}

/** `ending` says that the run is stopping, and that nothing more can land. */
export function behaviourEvents(state: State, ending: boolean): NewEvent[] {
  const { policy, flow, main, evaluations, slots, ready, stopping, ownerSteps, lastEvaluation } = state;
  if (!flow.gated || !comparesBehaviour(policy)) return [];
  const { seeds, unusable, differs, stuck, final } = behaviourOfTree(state, main.tree);
  const owes = inputsOwed(state, main.tree).length > 0;
  const [under] = testsOfMain(state);
  if (under) {
    const inTheWay = isSpare(under) && (evaluations.size > slots || stopping !== undefined || owes);
    return inTheWay || under.tree !== main.tree ? [{ type: "evaluation_cancelled", evaluation: under.id }] : [];
  }
  if (differs || ownerSteps > 0 || main.tree === oracleOf(state).tree) return [];
  const { commit, tree } = main;
  const request = { type: "evaluation_requested", evaluation: lastEvaluation + 1, commit, tree } as const;
  if (owes && !stuck) return [{ ...request, purpose: "same" }];
  if (!policy?.same) return [];
  if (ending && !final) return [{ ...request, purpose: "same", final: true }];
  const isIdle = !stopping && ready.size === 0 && evaluations.size < slots;
  const wantsMore = seeds < SEEDS_OF_MAIN && unusable < SEEDS_OF_MAIN && !stuck;
  return isIdle && wantsMore ? [{ ...request, purpose: "idle_same" }] : [];
}
