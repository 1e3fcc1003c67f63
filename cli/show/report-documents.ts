import { stringify } from "csv-stringify/sync";
import type { State } from "../../run/state.ts";
import { allMetrics } from "../../run/views/figures/evidence.ts";
import type { RunReport } from "../../run/views/report/report.ts";
import { MOST_METRICS, metricNamed } from "../../score/metrics.ts";
import { oneLine } from "../../text/words.ts";
import type { ReportTable } from "./report-tables.ts";
import { summaryOf, tablesOf } from "./report-tables.ts";

// The report as Markdown and CSV.

export function escapeMarkdown(text: string): string {
  // A zero-width space after @ keeps a forge from notifying whoever is named.
  return text
    .replace(/[\\`*_[\]|~$]/g, "\\$&")
    .replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/@(?=\w)/g, "@\u200b");
}

export function tableMarkdown({ title, rows: [head = [], ...body] }: ReportTable): string {
  const row = (cells: string[]): string => `| ${cells.map(escapeMarkdown).join(" | ")} |`;
  return [`## ${title}\n`, row(head), row(head.map(() => "---")), ...body.map(row)].join("\n");
}

export function reportMarkdown(report: RunReport): string {
  const tables = tablesOf(report).map(tableMarkdown);
  const commands = report.commands.map(({ command }) => `    ${command}`).join("\n");
  return [
    `# pfc run ${report.run_id}`,
    ...summaryOf(report).map(({ text }) => escapeMarkdown(text)),
    ...tables,
    `## Next\n\n${commands}`,
  ].join("\n\n");
}

/** One row for each receipt. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
export function measurementsCsv({ measurements, prs, moves, removed, holdouts }: State): string {
  const names = [...new Set(measurements.flatMap((one) => Object.keys(allMetrics(one))))].slice(0, 4 * MOST_METRICS);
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
      ...names.map((name) => metricNamed(allMetrics(measurement), name)),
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
