import { showChecks } from "../../receipts/checks.ts";
import { isUnsettled } from "../../run/refusal-cause.ts";
import { someOf, WORKLOADS_SHOWN } from "../../run/views/figures/workloads.ts";
import type { Loser } from "../../run/views/report/losers.ts";
import { cautions, wordsFor } from "../../run/views/report/merges.ts";
import { type RunReport, workloadsIn } from "../../run/views/report/report.ts";
import { worseText } from "../../run/views/status/headlines.ts";
import type { Line } from "../../run/views/status/status-schema.ts";
import { showScore } from "../../score/gain.ts";
import { isTakenByPfc, showMetrics } from "../../score/metrics.ts";
import { workloadCells, workloadsLeftOut } from "../../score/show-workloads.ts";
import { dollars, showBytes, showCost, showDuration } from "../../text/units.ts";
import { count, oneLine, short } from "../../text/words.ts";

// What the report says, once for text, Markdown and HTML. Every cell may be an agent's text, so each form escapes it.

const LOSERS_SHOWN = 10;
const UNDECIDED_SHOWN = 30;
const [BUSY, IDLE] = [0.8, 0.3];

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
    const { commit, pr, title, hypothesis, holdout, metrics, worse } = merge;
    const { from, gain } = wordsFor(merge);
    return [
      short(commit),
      `${pr ? `#${pr} ` : ""}${from}`,
      title,
      `${gain}${holdout === null ? "" : `. Holdout ${showScore(holdout)}`}`,
      // A suite's metrics are its workloads, and the run's table has those.
      worse.total > 0 ? (worseText(worse) ?? "") : Object.keys(metrics).every(isTakenByPfc) ? "" : showMetrics(metrics),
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

/** A pull request's description has a limit on its size, and so takes only `mostWorse` of the workloads that got worse. */
export function workloadTable(report: RunReport, mostWorse = 200): ReportTable {
  const shown = someOf(workloadsIn(report), WORKLOADS_SHOWN, mostWorse);
  const rest = workloadsLeftOut(shown);
  return { title: rest ? `Workloads (${rest})` : "Workloads", rows: workloadCells(shown.rows, "Baseline", "Main") };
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
  const { outputs, refused, waiting, climbing, did_not_work, costs } = report;
  const undecided = refused
    .filter(({ cause }) => isUnsettled(cause))
    .map(({ pr, lane, title, reason }) => ({ id: `#${pr}`, lane, title, why: reason }));
  const why = report.state === "ended" ? "The run ended before it was decided. A resume decides it." : "It is in line.";
  const tables: ReportTable[] = [
    workloadTable(report, Number.POSITIVE_INFINITY),
    {
      title: "Main's outputs",
      rows: [["File", "Size"], ...outputs.map(({ path, bytes }) => [path, showBytes(bytes)])],
    },
    mergeTable(report),
    ideaTable(
      "Still waiting",
      waiting.map(({ pr, lane, title }) => ({ id: `#${pr}`, lane, title, why })),
    ),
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

function evaluatorText({ slots, busy, slot_wait_ms, decision_wait_ms }: NonNullable<RunReport["evaluator"]>): string {
  const advice =
    busy >= BUSY ? " More slots or workers would land more." : busy <= IDLE ? " It has room for more lanes." : "";
  return `The evaluator was busy ${Math.round(100 * busy)}% of the time, with ${count(slots, "slot")}. In all, lanes waited ${showDuration(slot_wait_ms)} for a slot and ${showDuration(decision_wait_ms)} for decisions.${advice}`;
}

/** The report's first lines: how the run stands, whether its result can be taken, and what it took. */
export function summaryOf(report: RunReport): Pick<Line, "text" | "tone">[] {
  const { run_id, flow, state, message, elapsed_ms, cost_usd, cost_unknown, evaluator, task, best_lane } = report;
  const plain = (text: string): Pick<Line, "text" | "tone"> => ({ text, tone: null });
  const stands = `Run ${run_id} (${flow}) ${state === "ended" || state === "crashed" ? "has" : "is"} ${state}.`;
  const rest = [
    ...report.attention.filter(({ code }) => code === "no_gain" || code === "provider_spent").map(({ text }) => text),
    `It took ${showDuration(elapsed_ms)} and cost ${showCost(cost_usd, cost_unknown.length > 0)}.`,
    evaluator && evaluatorText(evaluator),
    ...report.warnings.map((warning) => `Warning: ${warning}`),
    task && `Task: ${oneLine(task, 500)}`,
    best_lane && `Best lane: ${best_lane.name}, because ${best_lane.why}.`,
  ];
  return [
    plain(`${stands} ${oneLine(message?.split("\n")[0] ?? "")}`.trim()),
    ...report.headline,
    ...rest.flatMap((text) => (text ? [plain(text)] : [])),
  ];
}
