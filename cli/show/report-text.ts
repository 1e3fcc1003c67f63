import { showChecks } from "../../receipts/checks.ts";
import { cautions, headlines } from "../../run/views/headlines.ts";
import { isUnsettled } from "../../run/views/losers.ts";
import type { MergeReport } from "../../run/views/merges.ts";
import type { RunReport } from "../../run/views/report.ts";
import { topWorkloads } from "../../run/views/report.ts";
import { showScore } from "../../score/gain.ts";
import { isTakenByPfc, showMetrics } from "../../score/metrics.ts";
import { dollars, showBytes, showCost } from "../../text/units.ts";
import { oneLine, short, table } from "../../text/words.ts";
import { workloadsText } from "./workloads-text.ts";

const LOSERS_SHOWN = 5;

function mergeLines(merge: MergeReport): string[] {
  const { commit, pr, lane, title, hypothesis, before, score, gain_text, how } = merge;
  const source =
    how === "adoption" ? (merge.reverts.length > 0 ? "by you" : "adopted") : `${pr ? `#${pr} ` : ""}${lane}`;
  const details = [
    `${before === score && how === "adoption" ? "" : `${showScore(before)} to `}${showScore(score)}: ${gain_text}${merge.holdout === null ? "" : `. Holdout ${showScore(merge.holdout)}`}`,
    ...(Object.keys(merge.metrics).some((name) => !isTakenByPfc(name)) ? [showMetrics(merge.metrics)] : []),
    ...(hypothesis ? [oneLine(hypothesis, 300)] : []),
    ...(merge.checks.length > 0 ? [`Checks: ${showChecks(merge.checks)}`] : []),
    ...cautions(merge),
  ];
  return [`  ${short(commit)} ${source}: ${oneLine(title)}`, ...details.map((detail) => `          ${detail}`)];
}

function loserLines({ lane, ideas }: RunReport["did_not_work"][number]): string[] {
  const more = ideas.length - LOSERS_SHOWN;
  return [
    `  ${lane}`,
    ...ideas.slice(-LOSERS_SHOWN).map(({ id, title, why }) => `    ${id} "${oneLine(title, 120)}": ${oneLine(why)}`),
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
  const unsettled = refused.filter(({ cause }) => isUnsettled(cause));
  const blocks = [
    headlines(report),
    report.workloads.length > 0 ? [workloadsText(topWorkloads(report, 20), "Baseline", "Main")] : [],
    report.outputs.length > 0
      ? [
          "Main's outputs",
          table(
            report.outputs.slice(0, 20).map(({ path, bytes }) => [oneLine(path), showBytes(bytes)]),
            "  ",
          ),
        ]
      : [],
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
