// What the check `same` finds.

import { hasInput, nothingCompared, type TreeBehaviour } from "../judging/behaviour.ts";
import { oracleOf } from "../judging/same.ts";
import type { Reducers, State } from "../state.ts";
import { endEvaluation } from "./evaluations.ts";

/** Each kept input costs every later change two runs, so only the latest are kept. */
const MOST_KEPT = 50;

function recordOf({ behaviour: { trees } }: State, tree: string): TreeBehaviour {
  const record = trees.get(tree) ?? nothingCompared();
  trees.set(tree, record);
  return record;
}

export const behaviourReducers: Reducers = {
  behaviour_compared(state, { tree, oracle, compared }): void {
    const { behaviour } = state;
    const { met, seeds, unusable, problem, differs, ms } = compared;
    if (tree === state.baseline.tree && !state.baseline.measurement && state.policy?.same_timed && !compared.timed_runs)
      state.policy = { ...state.policy, same_timed: undefined };
    // The owner adopted another baseline while this ran.
    if (oracle !== oracleOf(state).commit) return;
    const record = recordOf(state, tree);
    for (const key of ["seeds", "timed_runs", "unusable", "bytes", "left_out"] as const) record[key] += compared[key];
    record.met.push(...met.filter((input) => !hasInput(record.met, input)));
    record.differs ??= differs;
    record.seeded ??= compared.seeded;
    record.problem = problem ?? record.problem;
    record.timed_problem = compared.timed_problem ?? record.timed_problem;
    behaviour.tried += seeds + unusable;
    behaviour.unusable += unusable;
    behaviour.problem = problem ?? behaviour.problem;
    if (ms !== undefined) behaviour.usual_ms = Math.max(ms, behaviour.usual_ms ?? 0);
    if (differs && !hasInput(behaviour.kept, differs))
      behaviour.kept = [{ seed: differs.seed, timed: differs.timed }, ...behaviour.kept].slice(0, MOST_KEPT);
  },
  behaviour_tested(state, { evaluation, stuck, seq }): void {
    const request = endEvaluation(state, evaluation);
    if (!request) return;
    const record = recordOf(state, request.tree);
    record.stuck = stuck === undefined ? undefined : { seq, reason: stuck };
    record.final ||= request.final;
  },
  behaviour_unmended({ behaviour }, { reason }): void {
    behaviour.unmended = reason;
  },
};
