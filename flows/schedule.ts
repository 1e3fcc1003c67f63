import type { NewEvent } from "../run/events.ts";
import { isBaselineKnown } from "../run/judging/metrics.ts";
import { confirmationOf, confirmationRequest, judgingOf, startOf } from "../run/judging/noise.ts";
import { mayHaveStartProblem } from "../run/judging/start-problems.ts";
import { isPending } from "../run/lookups.ts";
import { isPreparing } from "../run/prepare/preparing.ts";
import { feeds, traitsOf } from "../run/purposes.ts";
import type { Evaluation, Session, State } from "../run/state.ts";
import { behaviourEvents, isMainInDoubt } from "./behaviour.ts";
import { endingOf, fatalError } from "./ending.ts";
import { Clock, type Job } from "./flow.ts";
import { isActive, lanesOf, worksInWorkspace } from "./lanes.ts";
import { isRehearsing, preparerJobs } from "./prepare/sessions.ts";
import { flowOf } from "./registry.ts";
import { reviewAwaitsMoney, reviewEvents, reviewJobs } from "./review.ts";
import { unplannedEvents } from "./unplanned.ts";

/** Sessions that are spending are cut off once the run has cost this many times its budget. */
export const COST_CEILING = 1.1;

const FAILURES_TO_MEASURE_MAIN = 3;

const WRAP_UP = "Start nothing new: submit what is ready, and end your turn with your report now.";

export interface Decision {
  /** These are journalled first, and then the scheduler is asked again. */
  events: NewEvent[];
  /** Every job that should be running or waiting for a worker. */
  jobs: Job[];
  /** Nothing is left to wait for, so the run can end. */
  over: boolean;
  wakeAt: number;
}

function isUnderWay(state: State): boolean {
  return state.plan.done && (!state.policy || isBaselineKnown(state)) && !mayHaveStartProblem(state);
}

/** The holdout of the baseline, and of what the owner adopts. The merge train asks for those of wins. */
export function holdoutEvents({
  policy,
  baseline,
  main: { commit, tree },
  holdouts,
  evaluations,
  lastEvaluation,
}: State): NewEvent[] {
  const due = policy?.holdout && baseline.measurement && baseline.error === undefined && !holdouts.has(tree);
  if (!due || [...evaluations.values()].some((one) => feeds(one, "holdout") && one.tree === tree)) return [];
  return [{ type: "evaluation_requested", evaluation: lastEvaluation + 1, purpose: "holdout", commit, tree }];
}

function baselineEvents(state: State): NewEvent[] {
  const { baseline, policy, lastEvaluation } = state;
  if (!policy || state.stopping || isPreparing(state) || state.prepare.only) return [];
  if (baseline.error !== undefined) {
    // If the orchestrator chose the evaluator, it is asked for another. If the user did, the run ends.
    return state.settings.eval === undefined
      ? [
          {
            type: "plan_rejected",
            reason: `the evaluator \`${policy.eval}\` could not measure the baseline: ${baseline.error}`,
          },
        ]
      : [];
  }
  const purpose = !baseline.measurement ? "baseline" : judgingOf(state).learning ? "calibration" : undefined;
  if (!purpose || isPending(state, traitsOf({ purpose }).feeds)) return [];
  return [
    {
      type: "evaluation_requested",
      evaluation: lastEvaluation + 1,
      purpose,
      commit: baseline.commit,
      tree: baseline.tree,
    },
  ];
}

/**
 * When trees keep failing, main is measured too, to tell bad changes from a broken evaluator. Each such run waits for
 * twice as many failures.
 */
function healthEvents(state: State): NewEvent[] {
  const { health, main, lastEvaluation, stopping } = state;
  const due = health.failures > 2 * health.probed && (health.submitted || health.failures >= FAILURES_TO_MEASURE_MAIN);
  if (!due || stopping || isPending(state, "health")) return [];
  const { commit, tree } = main;
  return [{ type: "evaluation_requested", evaluation: lastEvaluation + 1, purpose: "probe", commit, tree }];
}

function stoppingEvents(state: State, clock: Clock): NewEvent[] {
  if (!state.stopping) {
    const ending = endingOf(state, clock);
    return ending ? [{ type: "run_stopping", ...ending, now: ending.reason === "error" }] : [];
  }
  const error = (state.baseline.error ?? state.behaviour.unmended) !== undefined && fatalError(state);
  if (error) return [{ type: "run_stopping", reason: "error", message: error, now: true }];
  const { reason, message } = state.stopping;
  if (reason !== "budget" && reason !== "finished") return [];
  const text = `${reason === "budget" ? "The run's budget is used up." : `The run is ending. ${message}`} ${WRAP_UP}`;
  return [...state.sessions.values()]
    .filter(({ purpose, interjectedAt }) => purpose === "turn" && interjectedAt === undefined)
    .map(({ id }) => ({ type: "interjected", session: id, text }));
}

/** Whether main may still move before the run ends. */
function mayMove(state: State): boolean {
  return mayLand(state) || isMainInDoubt(state) || isRehearsing(state);
}

function mayLand(state: State): boolean {
  // With no baseline, and none on its way, a pull request can never be decided.
  const decidable = state.baseline.measurement !== undefined || isPending(state, "baseline");
  return (
    state.sessions.size > 0 ||
    (decidable && (state.ownerSteps > 0 || (state.ready.size > 0 && !reviewAwaitsMoney(state))))
  );
}

/** A noisy run ends by comparing main with the baseline afresh, once nothing more can land. */
function confirmationEvents(state: State): NewEvent[] {
  const { stopping, flow, main, confirming, lastEvaluation } = state;
  const due =
    stopping && flow.gated && judgingOf(state).needsPartner && !mayMove(state) && main.tree !== startOf(state).tree;
  if (!due || confirming === main.tree || confirmationOf(state)) return [];
  return [{ type: "evaluation_requested", evaluation: lastEvaluation + 1, ...confirmationRequest(state) }];
}

function nextEvents(state: State, clock: Clock): NewEvent[] {
  if (state.stopping?.now) return [];
  const steps = [
    (): NewEvent[] => baselineEvents(state),
    (): NewEvent[] => holdoutEvents(state),
    (): NewEvent[] => unplannedEvents(state),
    (): NewEvent[] => reviewEvents(state),
    (): NewEvent[] => (state.flow.gated ? healthEvents(state) : []),
    (): NewEvent[] => (isUnderWay(state) ? flowOf(state).events(state, clock) : []),
    (): NewEvent[] => stoppingEvents(state, clock),
    (): NewEvent[] => behaviourEvents(state, state.stopping !== undefined && !mayLand(state)),
    (): NewEvent[] => confirmationEvents(state),
  ];
  for (const step of steps) {
    const events = step();
    if (events.length > 0) return events;
  }
  return [];
}

function sessionJob(state: State, { id, purpose, lane }: Pick<Session, "id" | "purpose" | "lane">): Job {
  return {
    id,
    kind: "session",
    purpose,
    lane,
    queue: worksInWorkspace(state, lane) ? "workspace" : "turn",
    priority: 2,
  };
}

function isStillWanted(state: State, session: Session, clock: Clock): boolean {
  if (state.stopping && (session.purpose === "plan" || session.purpose === "prepare")) return false;
  if (session.purpose === "review" && state.prs[(state.review?.pr ?? 0) - 1]?.state !== "ready") return false;
  const ceiling = (state.settings.budget.cost ?? Number.POSITIVE_INFINITY) * COST_CEILING;
  if (session.usd > 0 && state.cost >= ceiling) return false;
  return flowOf(state).mayGoOn?.(state, session, clock) ?? true;
}

function newSessions(state: State, clock: Clock): Job[] {
  const { plan, policy } = state;
  const flow = flowOf(state);
  if (isPreparing(state)) return preparerJobs(state, clock);
  // No agent is paid for before the evaluator has shown that it works.
  if (state.stopping || (policy && !isBaselineKnown(state))) return [];
  if (!plan.done) {
    return plan.session || !clock.reached(plan.notBefore)
      ? []
      : [sessionJob(state, { id: `plan.${plan.started + 1}`, purpose: "plan" })];
  }
  const turns = lanesOf(state)
    .filter(
      (lane) =>
        !lane.session &&
        isActive(state, lane) &&
        clock.reached(lane.notBefore) &&
        (flow.mayStart?.(state, lane, clock) ?? true),
    )
    .map(({ name, started }) => sessionJob(state, { id: `${name}.${started + 1}`, purpose: "turn", lane: name }));
  return [...turns, ...(flow.jobs?.(state, clock) ?? [])];
}

export function evaluationJobId(evaluation: number): string {
  return `evaluation.${evaluation}`;
}

export function evaluationJobs(state: State, clock: Clock, allowed: (one: Evaluation) => boolean = () => true): Job[] {
  // Until the baseline has been measured again, nobody knows how to judge a lane's tree.
  const calibrating = isPending(state, "noise");
  const mayRun = (one: Evaluation): boolean =>
    one.running || ((!calibrating || feeds(one, "noise")) && clock.reached(one.notBefore));
  return [...state.evaluations.values()]
    .filter((one) => allowed(one) && mayRun(one))
    .map(({ id, place }) => ({
      id: evaluationJobId(id),
      kind: "evaluation",
      evaluation: id,
      queue: "evaluate",
      priority: place,
    }));
}

/** The sessions and evaluations that should run, given the state and the time. */
export function schedule(state: State, now: number): Decision {
  const clock = new Clock(now);
  const events = nextEvents(state, clock);
  const settled = !mayMove(state) && ![...state.evaluations.values()].some((one) => traitsOf(one).delaysEnd);
  const over = events.length === 0 && state.stopping !== undefined && (state.stopping.now || settled);
  if (events.length > 0 || over) return { events, jobs: [], over, wakeAt: clock.next };
  const running = [...state.sessions.values()].filter((session) => isStillWanted(state, session, clock));

  const jobs: Job[] = [
    ...running.map((session) => sessionJob(state, session)),
    ...newSessions(state, clock),
    ...reviewJobs(state, clock),
    ...evaluationJobs(state, clock),
  ];
  return { events, jobs, over, wakeAt: clock.next };
}
