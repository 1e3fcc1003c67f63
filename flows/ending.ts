import type { State } from "../run/state.ts";
import { count } from "../run/text.ts";
import { milliseconds } from "../run/units.ts";
import type { Clock, Ending } from "./flow.ts";
import { flowOf } from "./flows.ts";
import { isActive, lanesOf } from "./lanes.ts";

export const PLAN_TRIES = 3;

function failure(state: State): string | undefined {
  const { baseline, plan, loginFailure } = state;
  if (loginFailure) return `${loginFailure}\nLog in with that CLI, or set its key, and start again.`;
  if (plan.failures >= PLAN_TRIES)
    return `The orchestrator gave no usable plan in ${PLAN_TRIES} tries. The last: ${plan.error}`;
  if (baseline.error === undefined || state.settings.eval === undefined) return undefined;
  return `The baseline could not be measured: ${baseline.error}\n${baselineAdvice(baseline.error)}`;
}

function baselineAdvice(error: string): string {
  if (/read-only file system|EROFS/i.test(error))
    return "It runs in a sandbox. List the paths it must write under the setting writable.";
  return [
    "The evaluator must exit 0 and print its score on the unchanged workspace. If it fails until a target is met, use a",
    "command that only measures, and give the tests that must pass to --check. It runs in a clean checkout, where ignored",
    "files are missing: build them with --setup, or show them with --link.",
  ].join("\n");
}

function spentBudget(state: State, clock: Clock): string | undefined {
  const { duration, cost } = state.settings.budget;
  if (cost !== undefined && state.cost >= cost) return `Its budget.cost of $${cost} is used up.`;
  return duration !== undefined && clock.reached(milliseconds(duration))
    ? `Its budget.duration of ${duration} is used up.`
    : undefined;
}

function lanesSpent(state: State, clock: Clock): Ending | undefined {
  const lanes = lanesOf(state);
  if (
    lanes.length === 0 ||
    lanes.some((lane) => lane.session || isActive(state, lane)) ||
    flowOf(state).busy?.(state, clock)
  )
    return undefined;
  if (lanes.some((lane) => lane.held === undefined)) {
    return {
      reason: "budget",
      message: `Its budget.turns of ${count(state.settings.budget.turns ?? 0, "turn")} a lane is used up.`,
    };
  }
  return {
    reason: "held",
    message: ["Every lane is held.", ...lanes.map(({ name, held }) => `${name}: ${held}`)].join("\n"),
  };
}

/** Why the run should stop now, if it should. */
export function endingOf(state: State, clock: Clock): Ending | undefined {
  const error = failure(state);
  if (error) return { reason: "error", message: error };
  const budget = spentBudget(state, clock);
  return budget
    ? { reason: "budget", message: budget }
    : (lanesSpent(state, clock) ?? flowOf(state).ending?.(state, clock));
}
