import type { Policy } from "../../receipts/policy.ts";
import type { Car, NewEvent } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { scoreKnown } from "../../run/lookups.ts";
import type { Queued, State } from "../../run/state.ts";
import type { InLine } from "../../run/views/status-schema.ts";
import { gain } from "../../score/gain.ts";
import { canJudge, pendingLike } from "../evaluation/rules.ts";
import type { Choice } from "./choice.ts";
import { chooseFor } from "./choice.ts";
import { afterClearance } from "./clearance.ts";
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
  return Math.max(
    1,
    slots -
      [...evaluations.values()].filter(
        ({ place, purpose }) =>
          purpose !== "merge" &&
          purpose !== "idle" &&
          purpose !== "holdout" &&
          (purpose !== "lane" || place !== FIRST_PLACE),
      ).length,
  );
}

function isAdopting({ evaluations }: State): boolean {
  return [...evaluations.values()].some(({ purpose }) => purpose === "adoption");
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
  const place = ({ pr }: Queued, waits_for: InLine["waits_for"]): void =>
    void train.line.push({ pr: pr.id, waits_for });
  const room = freeSlots(state);
  // An adoption starts again when main moves, so a busy train could overtake the owner for ever.
  const ownerWaits = isAdopting(state);
  let base: Base | undefined = canJudge(state) ? state.main : undefined;
  while (base && waiting.length > 0) {
    const queued = takeNext(waiting, base);
    const { pr, cars } = queued;
    const car = cars.get(base.tree);
    if (!car) {
      if (train.wanted.length < room) train.tasks.push({ id: `build.${pr.id}.${base.tree}`, is: "build", pr, base });
      place(queued, "slot");
      break;
    }
    const choice = afterClearance(state, policy, queued, chooseFor(state, policy, queued, car, base), base);
    const first = train.line.length === 0;
    place(queued, waitOf(state, choice, first));
    if (choice.is === "measure" && choice.request) train.wanted.push(choice.request);
    if (choice.is === "measure" && first) train.review = choice.review;
    if (choice.is !== "measure" && first && !ownerWaits)
      train.tasks.push({ id: `${choice.is}.${pr.id}.${base.commit}`, pr, base, ...choice });
    base = baseAfter(state, base, car, choice);
  }
  for (const queued of waiting) place(queued, canJudge(state) ? "ahead" : "baseline");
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
  const unwanted = [...state.evaluations.values()].filter(
    (one) =>
      (one.purpose === "merge" || one.purpose === "idle" || (one.purpose === "holdout" && one.lane)) &&
      !pending.includes(one),
  );
  if (unwanted.length > 0) return unwanted.map(({ id }) => ({ type: "evaluation_cancelled", evaluation: id }));
  // One at a time, since two cars may want the same.
  const missing = wanted[pending.indexOf(undefined)];
  if (missing) return [{ type: "evaluation_requested", evaluation: state.lastEvaluation + 1, ...missing }];
  const slow = pending.find((one, index) => one?.place !== FIRST_PLACE && wanted[index]?.purpose === "merge");
  return slow ? [{ type: "evaluation_hurried", evaluation: slow.id }] : [];
}
