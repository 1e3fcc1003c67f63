import type { RunReport } from "../../run/views/report/report.ts";
import { table } from "../../text/words.ts";
import { type ReportTable, summaryOf, tablesOf } from "./report-tables.ts";

function tableText({ title, heading, rows }: ReportTable): string {
  if (!heading) return `${title}\n${table(rows)}`;
  const [head = [], ...body] = rows;
  const entry = (row: string[]): string[] => [
    `  ${[
      row
        .slice(0, heading - 1)
        .join(" ")
        .trim(),
      row[heading - 1],
    ]
      .filter(Boolean)
      .join(": ")}`,
    ...row.flatMap((cell, at) =>
      at >= heading && cell ? [`          ${head[at] === "Checks" ? "Checks: " : ""}${cell}`] : [],
    ),
  ];
  return [title, ...body.flatMap(entry)].join("\n");
}

export function reportText(report: RunReport): string {
  const { branch, commands } = report;
  const next = [
    ...(branch ? [`The branch ${branch} in your repository follows main.`] : []),
    table(commands.map(({ purpose, command }) => [`${purpose}:`, command])),
  ];
  return [
    summaryOf(report)
      .map(({ text }) => text)
      .join("\n"),
    ...tablesOf(report).map(tableText),
    next.join("\n"),
  ].join("\n\n");
}
