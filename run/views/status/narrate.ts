import { median } from "../../../score/deciding/pairs.ts";
import { showScore } from "../../../score/gain.ts";
import { count, listSome, oneLine, short } from "../../../text/words.ts";
import type { EventOf, NewEvent, RunEvent } from "../../events.ts";
import { showReading } from "../../judging/start-problems.ts";
import { feeds, traitsOf } from "../../purposes.ts";
import { trialText } from "./preparation.ts";

type Lines = { [T in NewEvent["type"]]?: (event: EventOf<T>) => string | undefined };

const OUTCOMES = {
  ok: "ended",
  failed: "failed",
  login_failed: "could not log in",
  rate_limited: "must wait for its provider, and will be tried again",
  interrupted: "was interrupted",
};

const LINES: Lines = {
  run_started: ({ run_id, flow }) => `run ${run_id} started (${flow})`,
  run_resumed: () => "run resumed",
  run_stopping: ({ reason, now, message }) =>
    reason === "error" || reason === "held" ? undefined : `stopping${now ? " now" : ""}. ${message}`,
  run_ended: ({ reason }) => `run ended (${reason})`,
  session_started: ({ purpose, agent }) =>
    `${{ prepare: "preparing the evaluator", plan: "planning", audit: "auditing", review: "reviewing" }[purpose]} with ${agent}`,
  session_ended: ({ session, outcome, error }) =>
    outcome === "ok" ? undefined : `${session} ${OUTCOMES[outcome]}: ${error}`,
  planned: ({ lanes, policy }) => {
    const evaluator = policy ? `The evaluator is \`${policy.eval}\`, goal ${policy.goal}. ` : "";
    return `planned. ${evaluator}${lanes.map(({ lane, mission }) => `${lane}: ${mission.title}`).join("; ")}`;
  },
  preparation_wanted: () =>
    "the score is a time, and nothing compares behaviour, so the preparer will write that check",
  preparation_left: ({ reply }) => reply && "testing the preparer's work",
  trial_answered: (trial) => `the trial ${trialText(trial)}`,
  preparation_rejected: ({ reason }) => `the preparer's work is not sound: ${reason}`,
  behaviour_unmended: ({ reason }) => `main differs from the baseline, and pfc could not take that out: ${reason}`,
  plan_rejected: ({ reason }) => `plan sent back: ${reason}`,
  turn_started: ({ lane, turn, agent }) => `${lane} turn ${turn} started with ${agent}`,
  turn_ended: ({ lane, turn, outcome, report, error }) =>
    `${lane} turn ${turn} ${OUTCOMES[outcome]}: ${report ? `${report.status}. ${report.summary}` : error}`,
  checkpoint_saved: ({ lane, report }) => `${lane} checkpoint: ${report.summary}`,
  steered: ({ lane, text, rule }) => `${rule ? `rule ${rule}` : "note"} for ${lane ?? "every lane"}: ${text}`,
  rule_dropped: ({ rule }) => `rule ${rule} is dropped`,
  main_probed: ({ failure }) => failure && `main itself has no score: ${failure}`,
  holdout_measured: ({ tree, samples, failure }) =>
    `the holdout of tree ${short(tree)} ${failure ? `failed: ${failure}` : `scores ${showScore(median(samples))}`}`,
  merge_reviewed: ({ pr, verdict, reason }) =>
    `#${pr} ${{ pass: "passed its review", veto: "is vetoed", skipped: "gets no review", unavailable: "could not be reviewed" }[verdict]}: ${reason}`,
  merge_review_closed: ({ pr, reason }) => `the review of #${pr} is over, because ${reason}`,
  context_seen: ({ changed }) =>
    changed.length > 0 ? `warning: the contents of ${listSome(changed)} have changed` : undefined,
  links_seen: ({ changed, worker, path = "linked data" }) =>
    changed ? `warning: ${path} has changed on ${worker}` : undefined,
  lane_held: ({ lane, reason }) => `${lane} is held: ${reason}`,
  lane_released: ({ lane }) => `${lane} is released`,
  artifact_stored: ({ lane, name, id }) => `${lane} stored the artifact ${name} (${short(id)})`,
  evaluation_requested: (request) =>
    feeds(request, "baseline") || feeds(request, "headline") ? traitsOf(request).doing : undefined,
  evaluation_retried: ({ evaluation, reason }) => `evaluation ${evaluation} will be tried again: ${reason}`,
  evaluation_timed_out: ({ evaluation, reason }) => `evaluation ${evaluation} goes to the back of the queue: ${reason}`,
  evaluation_dropped: ({ evaluation, reason }) => `evaluation ${evaluation} was dropped: ${reason}`,
  receipt_issued: ({ kind, lane, tree, score, failure, reuses, format }) => {
    const subject =
      kind === "baseline"
        ? "the baseline"
        : kind === "calibration"
          ? "the baseline, measured again,"
          : `${lane ?? kind} tree ${short(tree)}`;
    if (failure) return `${subject} has no score: ${failure.detail}`;
    return reuses ? undefined : `${subject} scores ${showScore(score)}${format ? `, ${showReading(format)}` : ""}`;
  },
  tree_refused: ({ lane, tree, reason }) => `${lane} tree ${short(tree)} ${reason}`,
  pr_opened: ({ pr, branch }) => `#${pr} opened on ${branch}`,
  pr_ready: ({ pr }) => `#${pr} is ready`,
  pr_refused: ({ pr, reason }) => `#${pr} refused: ${reason}`,
  pr_replaced: ({ pr, reason }) => `#${pr} ${reason}`,
  pr_closed: ({ pr, reason }) => `#${pr} ended: ${reason}`,
  main_moved: ({ how, pr, lane, score, title, owner }) =>
    owner?.reverts
      ? `main is now ${showScore(score)}: ${owner.reverts.by_pfc ? "pfc took out what behaved differently. " : ""}${title}`
      : `main is now ${showScore(score)}: ${how === "adoption" ? "adopted" : `merged ${pr ? `#${pr} ` : ""}from ${lane},`} "${title}"`,
  review_requested: ({ targets }) => `review of ${targets.join(", ")} requested`,
  external_event: ({ kind, summary }) => `external ${kind}: ${summary}`,
  external_skipped: ({ reason }) => `external line skipped: ${reason}`,
  audit_opened: ({ audit, targets, triggers }) => `${audit} opened on ${targets.join(", ")} (${triggers.join(", ")})`,
  audit_revised: ({ audit, revision, targets }) => `${audit} is at revision ${revision}, on ${targets.join(", ")}`,
  audit_decided: ({ audit, lanes }) =>
    `${audit} decided. ${lanes.map(({ lane, verdict, reason }) => `${lane}: ${verdict}, ${reason}`).join("; ")}`,
  audit_abandoned: ({ audit, reason }) => `${audit} was abandoned: ${reason}`,
  deliverable_refused: ({ deliverable, reason }) => `deliverable ${deliverable} refused: ${reason}`,
  integration_queued: ({ deliverable, priority }) =>
    `deliverable ${deliverable.id} is queued for lane-1, priority ${priority}`,
  integration_started: ({ deliverable }) => `lane-1 takes up deliverable ${deliverable}`,
  integration_ended: ({ deliverable, result }) => `deliverable ${deliverable} ${result}`,
  bridge_commanded: ({ refused }) => refused && `a comment on the forge had no effect: ${refused}`,
  bridge_paused: ({ reason }) => (reason ? `the mirror is paused: ${reason}` : "the mirror goes on"),
  round_started: ({ round, lanes }) => `round ${round} started with ${count(lanes.length, "lane")}`,
};

/** One safe line for a person, or undefined for an event that is only bookkeeping. */
export function narrate(event: RunEvent): string | undefined {
  const line = (LINES[event.type] as ((event: RunEvent) => string | undefined) | undefined)?.(event);
  return line && oneLine(line, 400);
}
