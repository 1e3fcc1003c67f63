import type { Check } from "../../receipts/checks.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Car, EvaluationRequest, NewEvent } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { briefly } from "../../run/judging/checks.ts";
import { judgingOf } from "../../run/judging/noise.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import type { Base } from "../../run/methods/method.ts";
import { isCutShort } from "../../run/methods/paired.ts";
import { decidesPull, feeds, isTrains } from "../../run/purposes.ts";
import type { Queued, State } from "../../run/state.ts";
import type { InLine } from "../../run/views/status/status-schema.ts";
import { beats, gain } from "../../score/gain.ts";
import { short } from "../../text/words.ts";
import { canJudge, isAlike, pendingLike } from "../evaluation/rules.ts";
import type { Checked } from "./checks.ts";
import { checked } from "./checks.ts";
import type { Choice } from "./choice.ts";
import { chooseFor } from "./choice.ts";
import { idleWork } from "./idle-work.ts";
import type { Train } from "./plan.ts";

// The merge train. A pull request that nobody has measured is first tried against main, side by side with the others.
// Those that have shown a gain are stacked on main, and each is measured against the one ahead of it:
//
//   main+A against main,  main+A+B against main+A,  main+A+B+C against main+A+B
//
// While nearly all pull requests win, that first try would only cost time, and they are stacked at once.
//
// The train is planned afresh after every event, so it can be cancelled, resumed and simulated.

/** A pull request that this many later ones have passed goes to the front. */
export const MOST_PASSED_OVER = 8;

/** Every pull request is stacked at once while at most this share of the latest decisions were losses. */
const MOSTLY_WON = { among: 20, losing: 0.1 };

function laneGain(state: State, { goal }: Policy, { pr }: Queued): number {
  const { measurement, base = 0 } = state.tried.get(pr.tree) ?? {};
  return gain(goal, measurement?.score ?? base, base);
}

/** Largest gain over its own base first. One that has not been measured counts as no gain, and one that hung comes last. */
function inOrder(state: State, policy: Policy): Queued[] {
  const worth = (queued: Queued): number =>
    queued.passedOver >= MOST_PASSED_OVER
      ? Number.MAX_VALUE
      : queued.timedOut
        ? -Number.MAX_VALUE
        : laneGain(state, policy, queued);
  return [...state.ready.values()].sort((one, other) => Math.sign(worth(other) - worth(one)));
}

/** A pull request, and how it stands against the main that it was first tried on. */
interface FirstTry {
  queued: Queued;
  tried?: { base: Base; car: Car; choice: Choice };
}

function firstTryOf(state: State, policy: Policy, queued: Queued): FirstTry {
  const { firstBase: base, cars } = queued;
  const car = base && cars.get(base.tree);
  return { queued, tried: base && car && { base, car, choice: chooseFor(state, policy, queued, car, base) } };
}

/** Whether a pull request beat the last base on which it was measured, if it has been. */
function wonOnCar(state: State, policy: Policy, { cars }: Queued): boolean | undefined {
  const results = [...cars].flatMap(([base, { merged }]) => {
    const { verdict } = state.verdicts.get(verdictKey(merged.tree, base)) ?? {};
    if (verdict) return isCutShort(verdict) ? [] : verdict.improves;
    const [score, rival] = [merged.tree, base].map((tree) => scoreKnown(state, tree)?.score);
    return judgingOf(state).oneRunDecides && score != null && rival != null ? beats(policy, score, rival) : [];
  });
  return results.at(-1);
}

/** Under noise, a lane's one run shows nothing. */
function hasShownGain(state: State, policy: Policy, { queued, tried }: FirstTry): boolean {
  const won = tried
    ? tried.choice.is === "land" || (tried.choice.is === "measure" && tried.choice.ahead)
    : wonOnCar(state, policy, queued);
  return won || (!queued.timedOut && judgingOf(state).oneRunDecides && laneGain(state, policy, queued) > 0);
}

function mayWin(state: State, policy: Policy, { queued, tried }: FirstTry): boolean {
  return !queued.timedOut && (tried ? tried.choice.is !== "refuse" : wonOnCar(state, policy, queued) !== false);
}

/** In the order of submission, since wins are decided in bursts. */
function haveMostlyWon({ prs }: State): boolean {
  const recent: boolean[] = [];
  for (let index = prs.length - 1; index >= 0 && recent.length < MOSTLY_WON.among; index--) {
    const { state } = prs[index] ?? {};
    if (state === "merged" || state === "refused") recent.push(state === "merged");
  }
  return recent.filter((won) => !won).length <= MOSTLY_WON.losing * recent.length;
}

/**
 * Picks the next car on `base`. The one that was built there first keeps its place, or every newcomer would restart the
 * train.
 */
function takeNext(waiting: Queued[], base: Base): Queued {
  const built = waiting.map(({ cars }) => cars.get(base.tree)?.seq ?? Number.POSITIVE_INFINITY);
  return waiting.splice(built.indexOf(Math.min(...built)), 1)[0] as Queued;
}

/** Work on the cars behind the first may be wasted, so they take only slots that nothing else wants. */
function freeSlots({ slots, evaluations }: State): number {
  // A lane's evaluation that the train has moved to the front counts as the train's.
  const others = [...evaluations.values()].filter(
    (one) => !isTrains(one) && !(feeds(one, "gate") && one.place === FIRST_PLACE),
  );
  return Math.max(1, slots - others.length);
}

function waitOf(state: State, choice: Choice, first: boolean): InLine["waits_for"] {
  if (choice.is !== "measure") return first ? "decision" : "ahead";
  if (choice.requests.length === 0) return choice.review && first ? "review" : "ahead";
  return choice.requests.some((request) => pendingLike(state, request)?.running) ? "measurement" : "slot";
}

/** The train as it is being planned. */
interface Plan extends Train {
  spare: EvaluationRequest[];
  room: number;
  /** The running measurements of pull requests that have yet to show a gain. */
  firstRuns: Map<Queued, EvaluationRequest>;
}

function place(plan: Plan, { pr }: Queued, waits_for: InLine["waits_for"], checks?: Check[]): void {
  plan.line.push({ pr: pr.id, waits_for, checks: checks && briefly(checks) });
}

/** Adds what a pull request needs to the plan. It is landed or refused only with `decides`. */
function take(state: State, plan: Plan, queued: Queued, choice: Checked, base: Base, decides: boolean): void {
  place(plan, queued, waitOf(state, choice, decides), choice.checks);
  if (choice.is === "measure") {
    plan.wanted.push(...choice.requests.filter((one) => !plan.wanted.some((other) => isAlike(one, other))));
    plan.spare.push(...(choice.spare ?? []));
    if (decides) plan.review ??= choice.review;
  } else if (decides)
    plan.tasks.push({ id: `${choice.is}.${queued.pr.id}.${base.commit}`, pr: queued.pr, base, ...choice });
}

function build(plan: Plan, queued: Queued, base: Base): void {
  const { pr } = queued;
  // It goes on although its car has left the train, to show whether the pull request gains anything.
  const running = plan.firstRuns.get(queued);
  if (running) plan.wanted.push(running);
  // A pull request that is about to be built or refused uses up a slot of the plan too, since that step changes what is
  // needed next.
  else if (plan.wanted.length + plan.tasks.length < plan.room)
    plan.tasks.push({ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base });
  place(plan, queued, running ? "measurement" : "slot");
}

function stack(state: State, policy: Policy, plan: Plan, waiting: Queued[]): void {
  let base: Base | undefined = state.main;
  let first = true;
  while (base && waiting.length > 0) {
    const queued = takeNext(waiting, base);
    const car = queued.cars.get(base.tree);
    if (!car) {
      build(plan, queued, base);
      if (plan.firstRuns.has(queued)) continue;
      break;
    }
    const choice = checked(state, policy, queued, chooseFor(state, policy, queued, car, base), car, base);
    take(state, plan, queued, choice, base, first);
    base = baseAfter(state, base, car, choice);
    first = false;
  }
  for (const queued of waiting)
    if (plan.firstRuns.has(queued)) build(plan, queued, state.main);
    else place(plan, queued, "ahead");
}

function goOnTrying(state: State, policy: Policy, plan: Plan, { queued, tried }: FirstTry): void {
  if (!tried) return;
  const { base, car, choice } = tried;
  const dated =
    choice.is === "refuse" && base.commit !== state.main.commit
      ? { ...choice, reason: `${choice.reason}\nThat was against main as it stood at ${short(base.commit)}.` }
      : choice;
  take(state, plan, queued, checked(state, policy, queued, dated, car, base), base, true);
}

export function planTrain(state: State): Train {
  const { policy } = state;
  const plan: Plan = { line: [], wanted: [], tasks: [], spare: [], room: freeSlots(state), firstRuns: new Map() };
  if (!policy) return plan;
  if (state.ready.size === 0) return { ...plan, ...idleWork(state, policy) };
  const waiting = inOrder(state, policy);
  // The owner's step is about to change main, so nothing may land, and nothing measured now would count.
  if (!canJudge(state) || state.ownerSteps > 0) {
    for (const queued of waiting) place(plan, queued, canJudge(state) ? "owner" : "baseline");
    return plan;
  }
  const tries = waiting.map((queued) => firstTryOf(state, policy, queued));
  const unshown = tries.filter((one) => !hasShownGain(state, policy, one));
  const hopeful = unshown.length > 0 && haveMostlyWon(state);
  const unproven = unshown.filter((one) => !(hopeful && mayWin(state, policy, one)));
  const running = [...state.evaluations.values()].filter((one) => one.running && decidesPull(one));
  for (const { queued } of unshown) {
    const first = running.find(({ lane, work }) => lane === queued.pr.lane && work === queued.pr.tree);
    if (first) plan.firstRuns.set(queued, first);
  }
  const [overdue, unbuilt] = [true, false].map((late) =>
    unproven.filter(({ queued, tried }) => !tried && queued.passedOver >= MOST_PASSED_OVER === late),
  );
  for (const { queued } of overdue ?? []) build(plan, queued, state.main);
  for (const one of unproven) goOnTrying(state, policy, plan, one);
  const ahead = plan.line.splice(0);
  stack(
    state,
    policy,
    plan,
    tries.filter((one) => !unproven.includes(one)).map(({ queued }) => queued),
  );
  plan.line.push(...ahead);
  for (const { queued } of unbuilt ?? []) build(plan, queued, state.main);
  for (const request of plan.spare)
    if (
      (plan.wanted.length < plan.room || pendingLike(state, request)?.running) &&
      !plan.wanted.some((other) => isAlike(request, other))
    )
      plan.wanted.push(request);
  return plan;
}

/** The base for the next car. Nothing is stacked on a tree that displaces other work until that tree has landed. */
function baseAfter(state: State, base: Base, { merged: { commit, tree } }: Car, choice: Choice): Base | undefined {
  if (choice.is === "land")
    return choice.displaces ? undefined : { commit, tree, score: choice.judged.measurement.score };
  const likely = choice.is === "measure" && choice.likely;
  return likely ? { commit, tree, score: scoreKnown(state, tree)?.score ?? null } : base;
}

/** The events that make the evaluation queue hold what the train wants, and nothing that it no longer does. */
export function trainEvents(state: State, { wanted, review }: Train): NewEvent[] {
  if (review && !state.review) return [{ type: "merge_review_opened", ...review }];
  const pending = wanted.map((request) => pendingLike(state, request));
  const unwanted = [...state.evaluations.values()].filter((one) => isTrains(one) && !pending.includes(one));
  if (unwanted.length > 0) return unwanted.map(({ id }) => ({ type: "evaluation_cancelled", evaluation: id }));
  // Ask for one evaluation at a time, since two cars may want the same one.
  const missing = wanted[pending.indexOf(undefined)];
  if (missing) return [{ type: "evaluation_requested", evaluation: state.lastEvaluation + 1, ...missing }];
  const slow = pending.find((one, index) => one?.place !== FIRST_PLACE && decidesPull(wanted[index]));
  return slow ? [{ type: "evaluation_hurried", evaluation: slow.id }] : [];
}
