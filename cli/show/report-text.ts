import { count, listSome, oneLine, short } from "../../platform/text.ts";
import { showScore } from "../../receipts/gain.ts";
import type { MergeReport, RunReport } from "../../run/report.ts";
import { dollars, showDuration } from "../../run/units.ts";
import { table } from "../output.ts";

/** The report's first lines: how the run stands, its scores, and what it took. */
export function headlines({
  run_id,
  flow,
  state,
  message,
  baseline,
  best,
  gain_text,
  elapsed_ms,
  cost_usd,
  merges,
  refused,
}: RunReport): string[] {
  const pulls =
    merges.length + refused.length > 0 ? ` ${count(merges.length, "merge")}, ${refused.length} refused.` : "";
  return [
    `Run ${run_id} (${flow}) ${state === "ended" || state === "crashed" ? "has" : "is"} ${state}. ${oneLine(message?.split("\n")[0] ?? "")}`.trim(),
    ...(gain_text
      ? [`Score: ${showScore(baseline.score)} at the baseline, ${showScore(best)} at best: ${gain_text}.${pulls}`]
      : []),
    `It took ${showDuration(elapsed_ms)} and cost ${dollars(cost_usd)}.`,
  ];
}

export function cautions({ evaluator_files, displaced, how }: MergeReport): string[] {
  return [
    ...(evaluator_files.length > 0 && how !== "adoption"
      ? [`Check this: it touched ${listSome(evaluator_files)}, which the evaluator's command names.`]
      : []),
    ...(displaced ? ["A later merge displaced it."] : []),
  ];
}

function mergeLines(merge: MergeReport): string[] {
  const { commit, pr, lane, title, hypothesis, before, score, gain_text, how } = merge;
  const source = how === "adoption" ? "adopted" : `${pr ? `#${pr} ` : ""}${lane}`;
  const details = [
    `${showScore(before)} to ${showScore(score)}: ${gain_text}`,
    ...(hypothesis ? [oneLine(hypothesis, 300)] : []),
    ...cautions(merge),
  ];
  return [`  ${short(commit)} ${source}: ${oneLine(title)}`, ...details.map((detail) => `          ${detail}`)];
}

export function laneTable({ lanes }: RunReport): string[][] {
  const laneRows = lanes.map(({ name, turns, merges: won, best, cost_usd, branch: ref, approach, held }) => [
    name,
    String(turns),
    String(won),
    showScore(best),
    dollars(cost_usd),
    ref ?? "none",
    oneLine(`${held ? "(held) " : ""}${approach ?? ""}`, 60),
  ]);
  return [["Lane", "Turns", "Merges", "Best", "Cost", "Branch", "Approach"], ...laneRows];
}

export function reportText(report: RunReport): string {
  const { merges, refused, lanes, best_lane, costs, branch, commands } = report;
  const blocks = [
    headlines(report),
    merges.length > 0 ? ["Merges", ...merges.flatMap(mergeLines)] : [],
    refused.length > 0
      ? ["Last refused", ...refused.slice(-3).map(({ pr, lane, reason }) => `  #${pr} ${lane}: ${oneLine(reason)}`)]
      : [],
    lanes.length > 0 ? [table(laneTable(report))] : [],
    best_lane ? [`Best lane: ${best_lane.name}, because ${best_lane.why}.`] : [],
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
