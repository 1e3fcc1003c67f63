import type { MergeReport } from "../../run/views/merges.ts";
import { earnsCredit } from "../../run/views/merges.ts";
import type { RunReport } from "../../run/views/report.ts";
import { showScore } from "../../score/gain.ts";
import { isTimedByPfc, showMetrics } from "../../score/metrics.ts";
import { dollars, showCost, showDuration } from "../../text/units.ts";
import { count, listSome, oneLine, short, table } from "../../text/words.ts";
import { holdoutLine } from "./status-text.ts";

const BUSY = 0.8;
const IDLE = 0.3;
const LOSERS_SHOWN = 5;

function scoresText({ baseline, rescored, best, gain_text, noisy, gated, confirmed }: RunReport): string {
  if (noisy && gated && !confirmed)
    return `Main against ${rescored ? "the evaluator's last change" : "the baseline"}: ${gain_text}`;
  const when = rescored ? `when the evaluator changed (${short(rescored.commit)})` : "at the baseline";
  const [start, end] = noisy && confirmed ? [confirmed.before, confirmed.score] : [(rescored ?? baseline).score, best];
  return `Score: ${showScore(start)} ${when}, ${showScore(end)} at best: ${gain_text}`;
}

function scoreHeadline(report: RunReport): string {
  const { merges, refused } = report;
  const gone = merges.filter((merge) => merge.how !== "adoption" && !earnsCredit(merge)).length;
  const pulls = [
    count(merges.filter(earnsCredit).length, "merge"),
    ...(gone > 0 ? [`${gone} reverted or displaced`] : []),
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
  const flagged = report.merges.filter((merge) => earnsCredit(merge) && merge.flags.length > 0);
  return [
    `Run ${run_id} (${flow}) ${state === "ended" || state === "crashed" ? "has" : "is"} ${state}. ${oneLine(message?.split("\n")[0] ?? "")}`.trim(),
    ...(gain_text ? [scoreHeadline(report)] : []),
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

export function cautions({ displaced, discarded, reverted, flags }: MergeReport): string[] {
  return [
    reverted !== null && `You reverted it: ${oneLine(reverted, 300)}`,
    displaced && (discarded ? "Your adoption discarded it." : "A later merge displaced it."),
    ...flags.map(({ text }) => `Flag: ${oneLine(text, 500)}`),
  ].filter((caution) => caution !== false);
}

function mergeLines(merge: MergeReport): string[] {
  const { commit, pr, lane, title, hypothesis, before, score, gain_text, how } = merge;
  const source =
    how === "adoption" ? (merge.reverts.length > 0 ? "by you" : "adopted") : `${pr ? `#${pr} ` : ""}${lane}`;
  const details = [
    `${before === score && how === "adoption" ? "" : `${showScore(before)} to `}${showScore(score)}: ${gain_text}${merge.holdout === null ? "" : `. Holdout ${showScore(merge.holdout)}`}`,
    ...(Object.keys(merge.metrics).some((name) => !isTimedByPfc(name)) ? [showMetrics(merge.metrics)] : []),
    ...(hypothesis ? [oneLine(hypothesis, 300)] : []),
    ...cautions(merge),
  ];
  return [`  ${short(commit)} ${source}: ${oneLine(title)}`, ...details.map((detail) => `          ${detail}`)];
}

function loserLines({ lane, ideas }: RunReport["did_not_work"][number]): string[] {
  const more = ideas.length - LOSERS_SHOWN;
  return [
    `  ${lane}`,
    ...ideas.slice(-LOSERS_SHOWN).map(({ id, title, why }) => `    ${id} ${oneLine(title, 120)}: ${oneLine(why)}`),
    ...(more > 0 ? [`    and ${more} more: pfc history --lane ${lane} --outcome lost`] : []),
  ];
}

export function laneTable({ lanes }: RunReport): string[][] {
  const laneRows = lanes.map(
    ({ name, turns, merges: won, best, cost_usd, cost_complete, branch: ref, approach, held }) => [
      name,
      String(turns),
      String(won),
      showScore(best),
      showCost(cost_usd, !cost_complete),
      ref ?? "none",
      oneLine(`${held ? "(held) " : ""}${approach ?? ""}`, 60),
    ],
  );
  return [["Lane", "Turns", "Merges", "Best", "Cost", "Branch", "Approach"], ...laneRows];
}

export function agentTable({ agents }: RunReport): string[][] {
  const rows = agents.map(({ agent, turns, merges, gain, cost_usd, cost_complete }) => [
    oneLine(agent, 60),
    String(turns),
    String(merges),
    showScore(gain),
    showCost(cost_usd ?? 0, !cost_complete),
  ]);
  return [["Agent", "Turns", "Merges", "Gain", "Cost"], ...rows];
}

export function reportText(report: RunReport): string {
  const { merges, refused, lanes, best_lane, costs, branch, commands } = report;
  const unsettled = refused.filter(({ cause }) => cause === "undecided" || cause === "unmeasured");
  const blocks = [
    headlines(report),
    merges.length > 0 ? ["Merges", ...merges.flatMap(mergeLines)] : [],
    report.did_not_work.length > 0 ? ["What did not work", ...report.did_not_work.flatMap(loserLines)] : [],
    unsettled.length > 0
      ? ["Not decided", ...unsettled.slice(-3).map(({ pr, lane, reason }) => `  #${pr} ${lane}: ${oneLine(reason)}`)]
      : [],
    lanes.length > 0 ? [table(laneTable(report))] : [],
    best_lane ? [`Best lane: ${best_lane.name}, because ${best_lane.why}.`] : [],
    report.agents.length > 0 ? [table(agentTable(report))] : [],
    costs.length > 0
      ? [
          "Cost",
          table(
            costs.map(({ lane, model, usd }) => [lane, oneLine(model, 60), dollars(usd)]),
            "  ",
          ),
        ]
      : [],
    [
      ...(branch ? [`The branch ${branch} in your repository follows main.`] : []),
      table(commands.map(({ purpose, command }) => [`${purpose}:`, command])),
    ],
  ];
  return blocks
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
}
