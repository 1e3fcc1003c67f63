import { stringify } from "csv-stringify/sync";
import { showChecks } from "../../receipts/checks.ts";
import type { Measurement, State } from "../../run/state.ts";
import { cautions, headlines } from "../../run/views/headlines.ts";
import type { RunReport } from "../../run/views/report.ts";
import { topWorkloads } from "../../run/views/report.ts";
import { showScore } from "../../score/gain.ts";
import { MOST_METRICS, metricNamed, showMetrics } from "../../score/metrics.ts";
import type { Metrics } from "../../score/schemas.ts";
import { workloadCells } from "../../score/show-workloads.ts";
import { dollars, showBytes } from "../../text/units.ts";
import { oneLine, short } from "../../text/words.ts";
import { agentTable, laneTable } from "./report-text.ts";

// The report's tables, and the report as Markdown and CSV. Every cell may be an agent's text, so every cell is escaped.

const LOSERS_SHOWN = 30;

export interface ReportTable {
  title: string;
  rows: string[][];
}

export function tablesOf(report: RunReport): ReportTable[] {
  const { merges, did_not_work, costs } = report;
  const tables = {
    Workloads: workloadCells(topWorkloads(report, 100).rows, "Baseline", "Main"),
    "Main's outputs": [["File", "Size"], ...report.outputs.map(({ path, bytes }) => [path, showBytes(bytes)])],
    Merges: [
      [
        "Commit",
        "Lane",
        "Change",
        "Hypothesis",
        "Score",
        "Gain",
        ...(report.holdout ? ["Holdout"] : []),
        "Metrics",
        "Checks",
      ],
      ...merges.map((merge) => [
        short(merge.commit),
        merge.lane ?? "adopted",
        [merge.title, ...cautions(merge)].join(". "),
        merge.hypothesis,
        showScore(merge.score),
        merge.gain_text,
        ...(report.holdout ? [showScore(merge.holdout)] : []),
        showMetrics(merge.metrics),
        showChecks(merge.checks),
      ]),
    ],
    Lanes: laneTable(report),
    Agents: agentTable(report),
    Cost: [["Lane", "Model", "Cost"], ...costs.map(({ lane, model, usd }) => [lane, model, dollars(usd)])],
    "What did not work": [
      ["Lane", "Idea", "Score", "Why"],
      ...did_not_work.flatMap(({ lane, ideas }) =>
        ideas.slice(-LOSERS_SHOWN).map(({ id, title, score, why }) => [lane, `${id} ${title}`, showScore(score), why]),
      ),
    ],
  };
  return Object.entries(tables).flatMap(([title, rows]) =>
    rows.length > 1 ? [{ title, rows: rows.map((row) => row.map((cell) => oneLine(cell, 1000))) }] : [],
  );
}

export function summaryOf(report: RunReport): string[] {
  const { task, best_lane } = report;
  return [
    ...(task ? [`Task: ${oneLine(task, 500)}`] : []),
    ...headlines(report),
    ...(best_lane ? [`Best lane: ${best_lane.name}, because ${best_lane.why}.`] : []),
  ];
}

function escapeMarkdown(text: string): string {
  // A zero-width space after @ keeps a forge from notifying whoever is named.
  return text
    .replace(/[\\`*_[\]|~$]/g, "\\$&")
    .replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/@(?=\w)/g, "@\u200b");
}

export function reportMarkdown(report: RunReport): string {
  const row = (cells: string[]): string => `| ${cells.map(escapeMarkdown).join(" | ")} |`;
  const tables = tablesOf(report).map(({ title, rows: [head = [], ...body] }) =>
    [`## ${title}\n`, row(head), row(head.map(() => "---")), ...body.map(row)].join("\n"),
  );
  const commands = report.commands.map(({ command }) => `    ${command}`).join("\n");
  return [
    `# pfc run ${report.run_id}`,
    ...summaryOf(report).map(escapeMarkdown),
    ...tables,
    `## Next\n\n${commands}`,
  ].join("\n\n");
}

/** One row for each receipt. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
export function measurementsCsv({ measurements, prs, moves, removed, holdouts }: State): string {
  const ownersMetrics = ({ for_owner, metrics }: Measurement): Metrics => for_owner?.metrics ?? metrics ?? {};
  const names = [...new Set(measurements.flatMap((one) => Object.keys(ownersMetrics(one))))].slice(0, 4 * MOST_METRICS);
  const pulls = new Map([
    ...prs.map((pr) => [pr.tree, pr] as const),
    ...moves.flatMap(({ tree, pr }) => (pr ? [[tree, prs[pr - 1]] as const] : [])),
  ]);
  const landed = new Map(moves.map(({ receipt, commit }) => [receipt, commit]));
  const words = (raw: string | undefined): string => oneLine(raw ?? "", 1000).replace(/^[=+\-@＝＋－＠]/, "'$&");
  const rows = measurements.map((measurement) => {
    const { at, elapsed_ms, kind, lane, commit, tree, score, samples, verdict, failure, receipt, retried } =
      measurement;
    const pr = pulls.get(tree);
    const [low, high] = verdict?.interval ?? [];
    return [
      at,
      elapsed_ms / 1000,
      kind,
      words(lane),
      pr?.id,
      words(pr?.title),
      score,
      samples.length,
      verdict?.gain,
      low,
      high,
      `${landed.has(receipt)}`,
      words(failure?.detail),
      commit,
      tree,
      receipt,
      retried?.length ?? 0,
      removed.get(landed.get(receipt) ?? "")?.how,
      holdouts.get(tree)?.score,
      ...names.map((name) => metricNamed(ownersMetrics(measurement), name)),
    ];
  });
  const columns =
    "at elapsed_s kind lane pr title score samples gain gain_low gain_high merged failure commit tree receipt retried removed holdout".split(
      " ",
    );
  return stringify([
    [...columns, ...names.map((name) => words(columns.includes(name) ? `metric.${name}` : name))],
    ...rows,
  ]).trimEnd();
}
