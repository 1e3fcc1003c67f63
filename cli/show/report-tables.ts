import { showChecks } from "../../receipts/checks.ts";
import { isUnsettled } from "../../run/refusal-cause.ts";
import { cautions, headlines } from "../../run/views/headlines.ts";
import type { Loser } from "../../run/views/losers.ts";
import { type RunReport, topWorkloads } from "../../run/views/report.ts";
import { showScore } from "../../score/gain.ts";
import { isTakenByPfc, showMetrics } from "../../score/metrics.ts";
import { workloadCells } from "../../score/show-workloads.ts";
import { dollars, showBytes, showCost } from "../../text/units.ts";
import { oneLine, short } from "../../text/words.ts";

// What the report says, once for text, Markdown and HTML. Every cell may be an agent's text, so each form escapes it.

const LOSERS_SHOWN = 10;
const UNDECIDED_SHOWN = 30;
const WORKLOADS_SHOWN = 20;

export interface ReportTable {
  title: string;
  /** The first row names the columns. */
  rows: string[][];
  /**
   * Set for a table with long sentences. In a terminal, this many cells of a row form a heading, and each other cell
   * gets its own line.
   */
  heading?: number;
}

export function mergeTable({ merges }: Pick<RunReport, "merges">): ReportTable {
  const rows = merges.map((merge) => {
    const { commit, pr, lane, title, hypothesis, before, score, gain_text, how, holdout, metrics } = merge;
    const adopted = how === "adoption";
    return [
      short(commit),
      adopted ? (merge.reverts.length > 0 ? "by you" : "adopted") : `${pr ? `#${pr} ` : ""}${lane}`,
      title,
      `${before === score && adopted ? "" : `${showScore(before)} to `}${showScore(score)}: ${gain_text}${holdout === null ? "" : `. Holdout ${showScore(holdout)}`}`,
      Object.keys(metrics).every(isTakenByPfc) ? "" : showMetrics(metrics),
      oneLine(hypothesis, 300),
      showChecks(merge.checks),
      cautions(merge).join(" "),
    ];
  });
  return {
    title: "Merges",
    heading: 3,
    rows: [["Commit", "From", "Change", "Score", "Metrics", "Hypothesis", "Checks", "Mind"], ...rows],
  };
}

function ideaTable(title: string, ideas: Pick<Loser, "id" | "lane" | "title" | "why">[]): ReportTable {
  const rows = ideas.map((idea) => [idea.id, idea.lane, oneLine(idea.title, 120), oneLine(idea.why, 300)]);
  return { title, heading: 3, rows: [["Id", "Lane", "Idea", "Why"], ...rows] };
}

function latest(ideas: Parameters<typeof ideaTable>[1], most: number, search: string): Parameters<typeof ideaTable>[1] {
  const more = ideas.length - most;
  return [
    ...ideas.slice(-most),
    ...(more > 0 ? [{ id: "", lane: "", title: `and ${more} more`, why: `pfc history ${search}` }] : []),
  ];
}

export function workloadTable(report: RunReport): ReportTable {
  const more = report.workloads.length - WORKLOADS_SHOWN;
  const title = more > 0 ? `Workloads, but for ${more} that changed less` : "Workloads";
  return { title, rows: workloadCells(topWorkloads(report, WORKLOADS_SHOWN).rows, "Baseline", "Main") };
}

function laneTable({ lanes }: RunReport): ReportTable {
  const rows = lanes.map(({ name, turns, merges, gain, best, cost_usd, cost_complete, branch, approach, held }) => [
    ...[name, `${turns}`, `${merges}`, showScore(gain), showScore(best), showCost(cost_usd, !cost_complete)],
    ...[branch ?? "none", oneLine(`${held ? "(held) " : ""}${approach ?? ""}`, 60)],
  ]);
  return { title: "Lanes", rows: [["Lane", "Turns", "Merges", "Gain", "Best", "Cost", "Branch", "Approach"], ...rows] };
}

function agentTable({ agents }: RunReport): ReportTable {
  const rows = agents.map(({ agent, turns, merges, gain, cost_usd, cost_complete }) => [
    ...[oneLine(agent, 60), `${turns}`, `${merges}`, showScore(gain), showCost(cost_usd ?? 0, !cost_complete)],
  ]);
  return { title: "Agents", rows: [["Agent", "Turns", "Merges", "Gain", "Cost"], ...rows] };
}

export function tablesOf(report: RunReport): ReportTable[] {
  const { outputs, refused, climbing, did_not_work, costs } = report;
  const undecided = refused
    .filter(({ cause }) => isUnsettled(cause))
    .map(({ pr, lane, title, reason }) => ({ id: `#${pr}`, lane, title, why: reason }));
  const tables: ReportTable[] = [
    workloadTable(report),
    {
      title: "Main's outputs",
      rows: [["File", "Size"], ...outputs.map(({ path, bytes }) => [path, showBytes(bytes)])],
    },
    mergeTable(report),
    ideaTable("Not decided", latest(undecided, UNDECIDED_SHOWN, "--outcome undecided")),
    ideaTable("Behind main, but getting better", climbing.slice(-LOSERS_SHOWN)),
    ideaTable(
      "What did not work",
      did_not_work.flatMap(({ lane, ideas }) => latest(ideas, LOSERS_SHOWN, `--lane ${lane} --outcome lost`)),
    ),
    laneTable(report),
    agentTable(report),
    {
      title: "Cost",
      rows: [
        ["Lane", "Model", "Cost"],
        ...costs.map(({ lane, model, usd }) => [lane, oneLine(model, 60), dollars(usd)]),
      ],
    },
  ];
  return tables
    .filter(({ rows }) => rows.length > 1)
    .map((one) => ({ ...one, rows: one.rows.map((row) => row.map((cell) => oneLine(cell, 2000))) }));
}

export function summaryOf(report: RunReport): string[] {
  const { task, best_lane } = report;
  return [
    ...headlines(report),
    ...(task ? [`Task: ${oneLine(task, 500)}`] : []),
    ...(best_lane ? [`Best lane: ${best_lane.name}, because ${best_lane.why}.`] : []),
  ];
}
