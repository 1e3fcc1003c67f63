// What the state says of the check `same`.

import { comparesBehaviour } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Move, State } from "../state.ts";
import { type Difference, hasInput, type Input, nothingCompared, type TreeBehaviour } from "./behaviour.ts";

/** Idle slots test main until it has met this many seeds. */
export const SEEDS_OF_MAIN = 200;

/** The commit whose behaviour every change must keep: the baseline, or what the owner last adopted. */
export function oracleOf({ adoptions, baseline }: State): Revision {
  const { commit, tree } = adoptions.findLast(({ owner }) => !owner?.keeps_oracle) ?? baseline;
  return { commit, tree };
}

/** Taking out steps that came after the oracle brings no new behaviour. Any other step of the owner's may be meant to. */
export function keepsOracle(state: State, reverted: string[] | undefined): true | undefined {
  const placeOf = (commit: string): number => state.moves.findLastIndex((move) => move.commit === commit);
  return reverted?.every((commit) => placeOf(commit) > placeOf(oracleOf(state).commit)) || undefined;
}

export function behaviourOfTree({ behaviour }: State, tree: string): TreeBehaviour {
  return behaviour.trees.get(tree) ?? nothingCompared();
}

/** The inputs that once showed a difference, and that `tree` has yet to meet. */
export function inputsOwed(state: State, tree: string): Input[] {
  const { met } = behaviourOfTree(state, tree);
  return tree === oracleOf(state).tree ? [] : state.behaviour.kept.filter((input) => !hasInput(met, input));
}

/** How main itself is known to differ from the baseline. Nothing lands until pfc has taken that out. */
export function differenceOfMain({ behaviour, main }: State): Difference | undefined {
  return behaviour.trees.get(main.tree)?.differs;
}

export interface BehaviourOfMain {
  /** Main is the very tree that others are compared with, so there is nothing to count. */
  is_baseline: boolean;
  /** How many seeds of `same`, and how many timed runs, gave the baseline's result on today's main. */
  inputs: number;
  timed_runs: number;
  /** The share of the output that was left out, because it varies on the baseline itself. */
  left_out: number;
  /** Main differs, and the run ended before pfc had taken that out. The result must not be taken. */
  differs?: Difference;
  /** pfc's own steps that took merges out of main for a late difference. Each has `owner.reverts`. */
  taken_out: Move[];
  /** Set when the command keeps failing on the baseline itself, which only the owner can mend. */
  trouble?: string;
}

/** Undefined in a run that compares no behaviour. */
export function behaviourOf(state: State): BehaviourOfMain | undefined {
  if (!comparesBehaviour(state.policy)) return undefined;
  const { met, seeds, timed_runs, bytes, left_out, differs } = behaviourOfTree(state, state.main.tree);
  const { tried, unusable, problem } = state.behaviour;
  const goesOn = unusable >= 5 && unusable >= tried / 10;
  return {
    is_baseline: state.main.tree === oracleOf(state).tree,
    inputs: seeds + met.filter(({ timed }) => !timed).length,
    timed_runs,
    left_out: bytes > 0 ? left_out / bytes : 0,
    differs,
    taken_out: state.adoptions.filter(({ owner }) => owner?.reverts?.by_pfc),
    trouble: goesOn
      ? `On ${unusable} of ${tried} seeds the baseline gave nothing to compare with, so those seeds checked no change. The last time, ${problem}`
      : undefined,
  };
}
