import type { Git } from "../platform/git/git.ts";
import { boundedDiff } from "../platform/git/trees.ts";
import { maySkip } from "../receipts/checks.ts";
import { evaluatorFiles } from "../receipts/path-rules.ts";
import type { Policy } from "../receipts/policy.ts";
import type { NewEvent } from "../run/events.ts";
import { metricsOf } from "../run/judging/metrics.ts";
import type { MergeReview, State } from "../run/state.ts";
import type { Runtime } from "../run/store/runtime.ts";
import { REVIEWER } from "../settings/agents.ts";
import { count, listSome } from "../text/words.ts";
import type { Clock, Job } from "./flow.ts";

// The reviewer's sessions. A win lands unread only if the policy does not require a review.

const MOST_UNANSWERED = 2;
/** A session that was cut off still costs money, so a review is restarted only this often. */
const MOST_CUT_OFF = 4;
/** The reviewer is paid by the word, and larger files are mostly data. */
const EVALUATOR_BYTES = { file: 40_000, all: 80_000 };

function isOutOfMoney({ settings, cost }: State): boolean {
  return cost >= (settings.budget.cost ?? Number.POSITIVE_INFINITY);
}

/**
 * Whether the first win in line needs a review that the budget cannot pay for. It then stays ready until a resume
 * brings more money.
 */
export function reviewAwaitsMoney(state: State): boolean {
  return state.review !== undefined && state.policy?.require_review === true && isOutOfMoney(state);
}

/** Gives the open review up, when it is time to. */
export function reviewEvents(state: State): NewEvent[] {
  const { review, cast, prs, policy, stopping } = state;
  if (!review || review.session || !policy) return [];
  const { pr, work, error = "its provider was not available" } = review;
  const needless = [
    prs[pr - 1]?.state !== "ready" && "its pull request was withdrawn",
    !cast[REVIEWER] && "the run no longer has a reviewer",
    review.base !== state.main.commit && "main has moved",
  ].find(Boolean);
  if (needless) return [{ type: "merge_review_closed", pr, reason: needless }];
  if (reviewAwaitsMoney(state)) return [];
  const skippable = maySkip(policy, "review");
  // A review that is required waits for its provider, unless the run is ending.
  const unanswered = skippable || stopping ? review.unanswered : review.failures;
  const whyUnread = [
    isOutOfMoney(state) && "the budget was used up",
    unanswered >= MOST_UNANSWERED && `the reviewer gave no answer in ${count(unanswered, "session")}: ${error}`,
  ].find(Boolean);
  const reason = whyUnread || (review.cutShort >= MOST_CUT_OFF && `${review.cutShort} of its sessions were cut off`);
  return reason
    ? [{ type: "merge_reviewed", pr, work, verdict: whyUnread && skippable ? "skipped" : "unavailable", reason }]
    : [];
}

export function reviewJobs(state: State, clock: Clock): Job[] {
  const { review, reviewsStarted } = state;
  if (!review || review.session || isOutOfMoney(state) || !clock.reached(review.notBefore)) return [];
  return [{ id: `review.${reviewsStarted + 1}`, kind: "session", purpose: "review", queue: "turn", priority: 1 }];
}

/** The evaluator's commands, and the files of `commit` that they name or that look like a benchmark. */
async function evaluatorText(git: Git, policy: Policy, commit: string): Promise<string> {
  const sizes = new Map<string, number>();
  for (const row of await git.list(["ls-tree", "-r", "-z", "-l", "--full-tree", commit])) {
    const [, size, path] = /^100\d+ blob \w+ +(\d+)\t(.*)$/s.exec(row) ?? [];
    if (path && !path.includes("\n")) sizes.set(path, Number(size));
  }
  const paths = [...sizes.keys()];
  const likely = paths.filter((path) => /(^|\/)\.pfc\/[^/]+$|bench/i.test(path));
  const wanted = [...new Set([...evaluatorFiles({ ...policy, holdout: undefined }, paths), ...likely])];
  let room = EVALUATOR_BYTES.all;
  const shown = wanted.filter((path) => {
    const size = sizes.get(path) ?? 0;
    if (size > Math.min(room, EVALUATOR_BYTES.file)) return false;
    room -= size + path.length;
    return true;
  });
  const contents = await git.objects(shown.map((path) => `${commit}:${path}`));
  const left = wanted.filter((path) => !shown.includes(path));
  return [
    ...(["setup", "check", "eval", "same"] as const).flatMap((key) => (policy[key] ? `${key}: ${policy[key]}` : [])),
    ...shown.map((path, index) => `\n==> ${path} <==\n${contents[index]?.includes(0) ? "[binary]" : contents[index]}`),
    ...(left.length > 0 ? [`\n[pfc: left out for their size: ${listSome(left, 20)}]`] : []),
  ].join("\n");
}

/**
 * The files that a reviewer reads. The reviewer's reason is passed to the lane, so these hold only what lanes may see.
 */
export async function reviewPacket(
  { state, git }: Runtime,
  { base, commit, receipt }: MergeReview,
): Promise<Record<string, string>> {
  const { score, samples, metrics, verdict } = state.receipts.get(receipt) ?? {};
  const main = { score: state.main.score, metrics: metricsOf(state, state.main.tree) };
  return {
    "change.diff": await boundedDiff(git, `${base}..${commit}`, 1_000_000),
    "evaluator.txt": state.policy ? await evaluatorText(git, state.policy, base) : "",
    "measurements.json": JSON.stringify(
      { score, metrics, main, verdict: verdict?.reason, samples: samples?.slice(0, 20) },
      null,
      2,
    ),
  };
}
