import type { Given } from "../../settings/input.ts";
import type { Settings } from "../../settings/settings.ts";

/** What `pfc init` writes, and what a run with agents gets when it is given no budget. */
export const USUAL_BUDGET = { duration: "2h", cost: 20 };

export const USUAL_BUDGET_GIVEN: Given[] = Object.entries(USUAL_BUDGET).map(([key, value]) => ({
  path: ["budget", key],
  value,
  source: "the usual budget",
}));

export const USUAL_BUDGET_NOTE = `No budget is set, so a run ends after ${USUAL_BUDGET.duration} or $${USUAL_BUDGET.cost}. For another, add -p budget.duration=12h,budget.cost=100`;

export function hasBudget({ budget }: Pick<Settings, "budget">): boolean {
  return Object.values(budget).some((limit) => limit !== undefined);
}
