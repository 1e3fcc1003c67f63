import type { Check } from "../../receipts/checks.ts";
import type { Policy } from "../../receipts/policy.ts";
import { briefly } from "../../run/checks.ts";
import type { Car, NewEvent } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { scoreKnown } from "../../run/lookups.ts";
import { decidesPull, feeds, isTrains } from "../../run/purposes.ts";
import type { Queued, State } from "../../run/state.ts";
import type { InLine } from "../../run/views/status-schema.ts";
import { gain } from "../../score/gain.ts";
import { canJudge, pendingLike } from "../evaluation/rules.ts";
import { checked } from "./checks.ts";
import type { Choice } from "./choice.ts";
import { chooseFor } from "./choice.ts";
import { idleWork } from "./idle-work.ts";
import type { Train } from "./plan.ts";
import type { Base } from "./prospect.ts";

// The merge train. Ready pull requests are stacked on main, and each is measured against the one ahead of it:
//
//   main+A against main,  main+A+B against main+A,  main+A+B+C against main+A+B
//
// It is planned afresh from the state after every event, so it can be cancelled, resumed and simulated.

/** A pull request that this many later ones have overtaken goes to the front. */
export const MOST_OVERTAKEN = 8;

/** Largest gain over its own base first. One that has not been measured counts as no gain. */
function inOrder(state: State, { goal }: Policy): Queued[] {
  const worth = ({ pr, overtaken }: Queued): number => {
    const { measurement, base = 0 } = state.tried.get(pr.tree) ?? {};
    return overtaken >= MOST_OVERTAKEN ? Number.MAX_VALUE : gain(goal, measurement?.score ?? base, base);
  };
  return [...state.ready.values()].sort((one, other) => Math.sign(worth(other) - worth(one)));
}

/** Of those with a car on `base`, the one built first keeps its place, or every newcomer would restart the train. */
function takeNext(waiting: Queued[], base: Base): Queued {
  const built = waiting.map(({ cars }) => cars.get(base.tree)?.seq ?? Number.POSITIVE_INFINITY);
  return waiting.splice(built.indexOf(Math.min(...built)), 1)[0] as Queued;
}

/** The cars behind the first are a bet, so they take only slots that nothing else wants. */
function freeSlots({ slots, evaluations }: State): number {
  // A lane's evaluation that the train has hurried is the train's too.
  const others = [...evaluations.values()].filter(
    (one) => !isTrains(one) && !(feeds(one, "gate") && one.place === FIRST_PLACE),
  );
  return Math.max(1, slots - others.length);
}

function waitOf(state: State, choice: Choice, first: boolean): InLine["waits_for"] {
  if (choice.is !== "measure") return first ? "decision" : "ahead";
  if (!choice.request) return choice.review && first ? "review" : "ahead";
  return pendingLike(state, choice.request)?.running ? "measurement" : "slot";
}

export function planTrain(state: State): Train {
  const { policy } = state;
  const train: Train = { line: [], wanted: [], tasks: [] };
  if (!policy) return train;
  if (state.ready.size === 0) return { ...train, ...idleWork(state, policy) };
  const waiting = inOrder(state, policy);
  const place = ({ pr }: Queued, waits_for: InLine["waits_for"], checks?: Check[]): void =>
    void train.line.push({ pr: pr.id, waits_for, checks: checks && briefly(checks) });
  const room = freeSlots(state);
  // The owner's step is about to change main, so nothing may land, and nothing measured now would count.
  let base: Base | undefined = canJudge(state) && state.ownerSteps === 0 ? state.main : undefined;
  while (base && waiting.length > 0) {
    const queued = takeNext(waiting, base);
    const { pr, cars } = queued;
    const car = cars.get(base.tree);
    if (!car) {
      if (train.wanted.length < room) train.tasks.push({ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base });
      place(queued, "slot");
      break;
    }
    const choice = checked(state, policy, queued, chooseFor(state, policy, queued, car, base), car, base);
    const first = train.line.length === 0;
    place(queued, waitOf(state, choice, first), choice.checks);
    if (choice.is === "measure" && choice.request) train.wanted.push(choice.request);
    if (choice.is === "measure" && first) train.review = choice.review;
    if (choice.is !== "measure" && first)
      train.tasks.push({ id: `${choice.is}.${pr.id}.${base.commit}`, pr, base, ...choice });
    base = baseAfter(state, base, car, choice);
  }
  for (const queued of waiting) place(queued, !canJudge(state) ? "baseline" : state.ownerSteps > 0 ? "owner" : "ahead");
  return train;
}

/** What the next car stands on. Nothing stands on a tree that displaces other work until that has landed. */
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
  // One at a time, since two cars may want the same.
  const missing = wanted[pending.indexOf(undefined)];
  if (missing) return [{ type: "evaluation_requested", evaluation: state.lastEvaluation + 1, ...missing }];
  const slow = pending.find((one, index) => one?.place !== FIRST_PLACE && decidesPull(wanted[index]));
  return slow ? [{ type: "evaluation_hurried", evaluation: slow.id }] : [];
}
