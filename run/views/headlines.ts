import { showGain, showScore } from "../../score/gain.ts";
import { showCost, showDuration } from "../../text/units.ts";
import { count, listSome, oneLine, short } from "../../text/words.ts";
import type { MergeReport } from "./merges.ts";
import { earnsCredit, needsALook } from "./merges.ts";
import type { RunReport } from "./report.ts";
import type { Status } from "./status-schema.ts";

// The sentences that the report and the review page share.

const BUSY = 0.8;
const IDLE = 0.3;

export function holdoutLine({ goal, holdout }: Pick<Status, "goal" | "holdout">): string | undefined {
  if (!goal || !holdout) return undefined;
  const { baseline, main } = holdout;
  const change = baseline === null || main === null ? "" : `: ${showGain(goal, main, baseline)}`;
  return `Holdout: ${showScore(baseline)} at the start, ${showScore(main)} on main${change}.`;
}

function scoresText({ baseline, rescored, best, gain_text, noisy, gated, confirmed }: RunReport): string {
  if (noisy && gated && !confirmed)
    return `Main against ${rescored ? "the evaluator's last change" : "the baseline"}: ${gain_text}`;
  const when = rescored ? `when the evaluator changed (${short(rescored.commit)})` : "at the baseline";
  const [start, end] = noisy && confirmed ? [confirmed.before, confirmed.score] : [(rescored ?? baseline).score, best];
  return `Score: ${showScore(start)} ${when}, ${showScore(end)} at best: ${gain_text}`;
}

export function scoreHeadline(report: RunReport): string {
  const { merges, refused } = report;
  const gone = merges.filter((merge) => merge.how !== "adoption" && !earnsCredit(merge)).length;
  const pulls = [
    count(merges.filter(earnsCredit).length, "merge"),
    ...(gone > 0 ? [`${gone} taken out by you`] : []),
    `${refused.length} refused`,
  ];
  return `${scoresText(report)}.${merges.length + refused.length > 0 ? ` ${pulls.join(", ")}.` : ""}`;
}

function evaluatorHeadline({
  slots,
  busy,
  slot_wait_ms,
  decision_wait_ms,
}: NonNullable<RunReport["evaluator"]>): string {
  const advice =
    busy >= BUSY ? " More slots or workers would land more." : busy <= IDLE ? " It has room for more lanes." : "";
  return `The evaluator was busy ${Math.round(100 * busy)}% of the time, with ${count(slots, "slot")}. In all, lanes waited ${showDuration(slot_wait_ms)} for a slot and ${showDuration(decision_wait_ms)} for decisions.${advice}`;
}

/** The report's first lines: how the run stands, its scores, and what it took. */
export function headlines(report: RunReport): string[] {
  const { run_id, flow, state, message, gain_text, elapsed_ms, cost_usd, evaluator, warnings } = report;
  const holdout = holdoutLine(report);
  const flagged = report.merges.filter(needsALook);
  return [
    `Run ${run_id} (${flow}) ${state === "ended" || state === "crashed" ? "has" : "is"} ${state}. ${oneLine(message?.split("\n")[0] ?? "")}`.trim(),
    ...(gain_text ? [scoreHeadline(report)] : []),
    ...report.attention.filter(({ code }) => code === "no_gain" || code === "provider_spent").map(({ text }) => text),
    ...(holdout ? [holdout] : []),
    ...report.guards.map(
      ({ guard, holds, text }) => `Guard ${oneLine(guard)} ${holds ? "holds" : "is broken"}: ${oneLine(text)}.`,
    ),
    ...(flagged.length > 0
      ? [`Read first: ${listSome(flagged.map(({ pr, commit }) => (pr ? `#${pr}` : short(commit))))}, flagged below.`]
      : []),
    `It took ${showDuration(elapsed_ms)} and cost ${showCost(cost_usd, report.cost_unknown.length > 0)}.`,
    ...(evaluator ? [evaluatorHeadline(evaluator)] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

export function cautions({ displaced, discarded, superseded_by, reverted, flags }: MergeReport): string[] {
  return [
    reverted !== null && `You reverted it: ${oneLine(reverted, 300)}`,
    displaced &&
      (discarded
        ? "Your adoption discarded it."
        : `${superseded_by ? `#${superseded_by}` : "A later merge"} scored better, and displaced it.`),
    ...flags.map(({ text }) => `Flag: ${oneLine(text, 500)}`),
  ].filter((caution) => caution !== false);
}
