import { boundedDiff } from "../platform/git/trees.ts";
import type { NewEvent } from "../run/events.ts";
import { metricsOf } from "../run/judging.ts";
import type { MergeReview, State } from "../run/state.ts";
import type { Runtime } from "../run/store/runtime.ts";
import { REVIEWER } from "../settings/agents.ts";
import { spentBudget } from "./ending.ts";
import type { Clock, Job } from "./flow.ts";

// The reviewer's sessions. A review that cannot be had never holds a win up: it lands with a flag.
const MOST_SESSIONS = 2;

/** Gives the open review up, when it is time to. */
export function reviewEvents(state: State, clock: Clock): NewEvent[] {
  const { review, cast, prs } = state;
  if (!review || review.session) return [];
  const reason = [
    prs[review.pr - 1]?.state !== "ready" && "its pull request was withdrawn",
    !cast[REVIEWER] && "the run no longer has a reviewer",
    spentBudget(state, clock) && "the budget was used up",
    review.started >= MOST_SESSIONS &&
      `the reviewer gave no answer in ${MOST_SESSIONS} tries: ${review.error ?? "its provider was not available"}`,
  ].find(Boolean);
  return reason ? [{ type: "merge_reviewed", pr: review.pr, work: review.work, verdict: "skipped", reason }] : [];
}

export function reviewJobs({ review, reviewsStarted }: State, clock: Clock): Job[] {
  if (!review || review.session || !clock.reached(review.notBefore)) return [];
  return [{ id: `review.${reviewsStarted + 1}`, kind: "session", purpose: "review", queue: "turn", priority: 1 }];
}

/** The files that a reviewer reads. Its reason goes to the lane, so it sees only what lanes may. */
export async function reviewPacket(
  { state, git }: Runtime,
  { base, commit, receipt }: MergeReview,
): Promise<Record<string, string>> {
  const { score, samples, metrics, verdict } = state.receipts.get(receipt) ?? {};
  const main = { score: state.main.score, metrics: metricsOf(state, state.main.tree) };
  return {
    "change.diff": await boundedDiff(git, `${base}..${commit}`, 1_000_000),
    "measurements.json": JSON.stringify(
      { score, metrics, main, verdict: verdict?.reason, samples: samples?.slice(0, 20) },
      null,
      2,
    ),
  };
}
