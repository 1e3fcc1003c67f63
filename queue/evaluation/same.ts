// The server's side of the check `same`: what a worker is told to compare, and what its answer becomes.

import type { EvaluationOrder, Measured, SameOrder } from "../../api/orders.ts";
import { comparesBehaviour, type Policy, sealsEvaluator } from "../../receipts/policy.ts";
import type { NewEvent } from "../../run/events.ts";
import { behaviourOfTree, inputsOwed, oracleOf, SEEDS_OF_MAIN } from "../../run/judging/same.ts";
import { feeds, isSpare } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import { milliseconds } from "../../text/units.ts";

export const SEEDS_TO_LAND = 8;

/** Slow seeds get this long, and so are fewer. */
const SEEDS_MS = 60_000;

export function freshSameOrder(policy: Policy, oracle: string, seeds: number): SameOrder | undefined {
  if (!comparesBehaviour(policy)) return undefined;
  return { oracle, kept: [], seeds: policy.same ? seeds : 0, timed: policy.same_timed, time_ms: SEEDS_MS };
}

function seedsWanted(state: State, evaluation: Evaluation): number {
  const { seeds } = behaviourOfTree(state, evaluation.tree);
  if (evaluation.final) return Math.max(SEEDS_TO_LAND, SEEDS_OF_MAIN - seeds);
  if (feeds(evaluation, "behaviour") && isSpare(evaluation)) return Math.min(2 * SEEDS_TO_LAND, SEEDS_OF_MAIN - seeds);
  return seeds > 0 || evaluation.inputs ? 0 : SEEDS_TO_LAND;
}

function sameOrderFor(state: State, policy: Policy, evaluation: Evaluation): SameOrder | undefined {
  const { tree, command, owner, inputs, run } = evaluation;
  const oracle = oracleOf(state);
  const fresh = freshSameOrder(policy, oracle.commit, seedsWanted(state, evaluation));
  // The baseline is compared with itself, to show that the commands give something to compare.
  if (feeds(evaluation, "baseline")) return fresh && { ...fresh, seeds: Math.min(1, fresh.seeds) };
  const isMains = feeds(evaluation, "health") || run?.as === "main";
  if (!fresh || command || isMains || tree === oracle.tree || (owner && !owner.keeps_oracle)) return undefined;
  if (feeds(evaluation, "holdout") || feeds(evaluation, "headline"))
    return fresh.timed ? { ...fresh, seeds: 0 } : undefined;
  const only = feeds(evaluation, "behaviour");
  const time_ms = evaluation.final ? milliseconds(state.settings.decide_time) / 10 : fresh.time_ms;
  return { ...fresh, time_ms, kept: inputs ?? inputsOwed(state, tree), usual_ms: state.behaviour.usual_ms, only };
}

/** Adds to an order what it must compare. */
export function withSame(state: State, evaluation: Evaluation, order: EvaluationOrder): EvaluationOrder {
  const same = sameOrderFor(state, order.policy, evaluation);
  // Main and a win have passed `check` already. A tree that pfc has put together from their steps has not.
  return { ...order, same, ...(feeds(evaluation, "behaviour") && { checked: !evaluation.inputs }) };
}

/** What an evaluation compared. This is journalled before its result is judged. */
export function behaviourEventsOf({ policy }: State, evaluation: Evaluation, { same }: Measured): NewEvent[] {
  // A holdout's difference fails the holdout. Its seed and its lines are the owner's alone.
  if (!same || feeds(evaluation, "holdout")) return [];
  const { oracle, ...compared } = same;
  const detail = `it gives another result than the baseline with the seed ${compared.differs?.seed}. That ran beside hidden data, so only the owner can read the difference, in logs/evaluation.${evaluation.id}.log.`;
  if (compared.differs && policy && sealsEvaluator(policy)) compared.differs = { ...compared.differs, detail };
  return [{ type: "behaviour_compared", tree: evaluation.tree, oracle, compared }];
}

/** Ends an evaluation that only compared behaviour. */
export function testedEvent({ id }: Evaluation, { same }: Measured, failure: Measured["failure"]): NewEvent {
  const inVain = same && same.seeds === 0 && same.unusable > 0;
  const stuck = same?.differs ? undefined : (failure?.detail ?? (inVain ? NOTHING_TO_COMPARE : undefined));
  return { type: "behaviour_tested", evaluation: id, stuck };
}

const NOTHING_TO_COMPARE = "the baseline gave nothing to compare with, on any seed that was tried";

/** Why `same` is of no use, going by its runs on the baseline. */
export function sameProblem({ same }: Policy, measured: Measured): string | undefined {
  if (!same || !measured.same || measured.same.seeds > 0) return undefined;
  return `the check same (\`${same}\`) gives nothing to compare: ${measured.same.problem}\nIt must make inputs from PFC_SEED, run the program on them, print what happened, and exit 0.`;
}
