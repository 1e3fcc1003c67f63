// What a win must still pass before it lands: the guards, the holdout, and the reviewer, in that order.

import type { Policy } from "../../receipts/policy.ts";
import { guardFacts, holdoutStep } from "../../run/judging.ts";
import type { Queued, State } from "../../run/state.ts";
import { gain, gainNeeded } from "../../score/gain.ts";
import { guardBreach } from "../../score/guards.ts";
import { REVIEWER } from "../../settings/agents.ts";
import type { Choice } from "./choice.ts";
import { undecidable } from "./choice.ts";
import type { Base } from "./prospect.ts";

type Landing = Extract<Choice, { is: "land" }>;

function holdoutChoice(
  state: State,
  policy: Policy,
  { pr, seq }: Queued,
  { judged: { measurement }, displaces }: Landing,
  base: Base,
): Choice | undefined {
  const { commit, tree } = measurement;
  const known = state.holdouts.get(tree);
  // A failure from before this submission is not held against it.
  if (!known || (known.score === null && known.seq < seq)) {
    const against = state.noise === "noisy" ? { commit: base.commit, tree: base.tree } : undefined;
    return { is: "measure", request: { purpose: "holdout", commit, tree, lane: pr.lane, against }, likely: !displaces };
  }
  const tolerance = policy.holdout_tolerance;
  if (tolerance === undefined) return undefined;
  if (known.unmeasured) return undecidable("Its holdout could not be measured.");
  if (!state.holdouts.has(base.tree)) return { is: "measure", likely: !displaces };

  const step = holdoutStep(state, tree, base.tree);
  const allowed = gainNeeded({ goal: policy.goal, min_improvement: tolerance }, step?.before ?? 0);
  const worse = known.score === null || (step && gain(policy.goal, step.before, step.score) > allowed * (1 + 1e-9));
  const reason = "it wins on the evaluator, but does not pass the holdout. It may fit the visible data too closely.";
  return worse ? { is: "refuse", cause: "holdout", reason, measurement } : undefined;
}

function reviewChoice(
  state: State,
  { pr, seq }: Queued,
  { judged: { measurement }, displaces }: Landing,
  base: Base,
): Choice | undefined {
  const review = state.reviews.get(pr.tree);
  if (!review || (review.verdict === "skipped" && review.seq < seq)) {
    const { commit, receipt } = measurement;
    return {
      is: "measure",
      review: { pr: pr.id, work: pr.tree, base: base.commit, commit, receipt },
      likely: !displaces,
    };
  }
  return review.verdict === "veto"
    ? { is: "refuse", cause: "vetoed", reason: `the reviewer vetoed it: ${review.reason}`, measurement }
    : undefined;
}

/** `choice` itself, unless it is a landing that must wait or be refused. */
export function afterClearance(state: State, policy: Policy, queued: Queued, choice: Choice, base: Base): Choice {
  if (choice.is !== "land") return choice;
  const { measurement } = choice.judged;
  const breach = guardBreach(policy.guards, guardFacts(state, measurement, base.tree));
  if (breach) return { is: "refuse", cause: "guard", reason: `it scores better, but ${breach}`, measurement };
  const holdout = policy.holdout ? holdoutChoice(state, policy, queued, choice, base) : undefined;
  return holdout ?? (state.cast[REVIEWER] && reviewChoice(state, queued, choice, base)) ?? choice;
}
