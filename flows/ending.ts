import type { Ending } from "../run/events.ts";
import { isBounded } from "../run/flow-traits.ts";
import { differenceOfMain } from "../run/judging/same.ts";
import { startProblem } from "../run/judging/start-problems.ts";
import type { State } from "../run/state.ts";
import { gain, showScore } from "../score/gain.ts";
import { milliseconds } from "../text/units.ts";
import { count } from "../text/words.ts";
import type { Clock } from "./flow.ts";
import { isActive, lanesOf } from "./lanes.ts";
import { preparerEnding } from "./prepare/sessions.ts";
import { flowOf } from "./registry.ts";

export const PLAN_TRIES = 3;

export function fatalError(state: State): string | undefined {
  const { baseline, plan, agentFailure } = state;
  if (agentFailure) return `${agentFailure}\nThen start again.`;
  const { unmended } = state.behaviour;
  if (unmended !== undefined)
    return `Do not take main as it is: ${differenceOfMain(state)?.detail}\npfc could not take that out: ${unmended}\nResume the run to have it try again, or take the merge out yourself with pfc revert.`;
  if (!plan.done && plan.cutShort >= PLAN_TRIES)
    return `Planning was cut short ${plan.cutShort} times, and each try costs money. The last: ${plan.error}`;
  const blind = [...state.agents].find(([, { metering }]) => metering === "none")?.[0];
  if (blind && state.settings.budget.cost !== undefined && !isBounded(state.settings, state.flow))
    return `What ${blind} spends cannot be read, so budget.cost cannot hold this run. Resume it with -p budget.duration=… or -p budget.turns=… as well.`;
  if (plan.failures >= PLAN_TRIES)
    return `The orchestrator gave no usable plan in ${PLAN_TRIES} tries. The last: ${plan.error}`;
  if (baseline.error === undefined || state.settings.eval === undefined) return startProblem(state);
  if (baseline.fault === "probe") return baseline.error;
  return `The baseline could not be measured: ${baseline.error}\n${baselineAdvice(baseline)}`;
}

function baselineAdvice({ error = "", fault }: State["baseline"]): string {
  if (fault === "metric_missing") return "Correct that name, or print the metric: in JSON, or as METRIC name=value.";
  if (fault === "holdout")
    return "The holdout must exit 0 and print a score. It runs with no network, and sees the paths in writable as empty.";
  if (/read-only file system|EROFS/i.test(error))
    return "It runs in a sandbox. List the paths it must write under the setting writable.";
  return [
    "The evaluator must exit 0 and print its score on the unchanged workspace. If it fails until a target is met, use a",
    "command that only measures, and give the tests that must pass to --check. It runs in a clean checkout, where ignored",
    "files are missing: build them with --setup, or show them with --link.",
  ].join("\n");
}

export function spentBudget(state: State, clock: Clock): Ending | undefined {
  const { duration, cost } = state.settings.budget;
  const spent = (limit: Ending["limit"], amount: string): Ending => ({
    reason: "budget",
    limit,
    message: `Its ${limit} of ${amount} is used up.`,
  });
  if (cost !== undefined && state.cost >= cost) return spent("budget.cost", `$${cost}`);
  return duration !== undefined && clock.reached(milliseconds(duration))
    ? spent("budget.duration", duration)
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
      limit: "budget.turns",
      message: `Its budget.turns of ${count(state.settings.budget.turns ?? 0, "turn")} a lane is used up.`,
    };
  }
  return {
    reason: "held",
    message: ["Every lane is held.", ...lanes.map(({ name, held }) => `${name}: ${held}`)].join("\n"),
  };
}

function stoppingRule(state: State, clock: Clock): Ending | undefined {
  const {
    settings: { target, patience },
    policy,
    main,
    peak,
    plan,
    gainAt,
  } = state;
  const best = peak ?? main.score;
  if (!policy || best === null) return undefined;
  if (target !== undefined && gain(policy.goal, best, target) >= 0)
    return {
      reason: "finished",
      limit: "target",
      message: `It has reached its target of ${showScore(target)}, with ${showScore(best)}.`,
    };
  return patience !== undefined && plan.done && clock.reached(gainAt + milliseconds(patience))
    ? {
        reason: "finished",
        limit: "patience",
        message: `Its patience is used up: it has gained nothing in ${patience}.`,
      }
    : undefined;
}

/** Why the run should stop now, if it should. */
export function endingOf(state: State, clock: Clock): Ending | undefined {
  const error = fatalError(state);
  if (error) return { reason: "error", message: error };
  return (
    preparerEnding(state) ??
    stoppingRule(state, clock) ??
    spentBudget(state, clock) ??
    lanesSpent(state, clock) ??
    flowOf(state).ending?.(state, clock)
  );
}
