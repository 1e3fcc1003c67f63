import { escapeHtml } from "../../text/words.ts";
import type { ReportTable } from "./report-tables.ts";

// HTML pages that stand alone: they load no other file.

/** Reads one of the dashboard's built files. */
export type Assets = (name: "app.css" | "report.js") => string;

export function tableHtml({ title, rows: [head = [], ...body] }: ReportTable): string {
  const names = head.map(escapeHtml);
  const cell = (text: string, column: number): string => `<td data-label="${names[column]}">${escapeHtml(text)}</td>`;
  const rows = body.map((cells) => `<tr>${cells.map(cell).join("")}</tr>`).join("");
  return `<section class="card"><h2>${escapeHtml(title)}</h2><table class="stacks"><thead><tr>${names.map((name) => `<th>${name}</th>`).join("")}</tr></thead><tbody>${rows}</tbody></table></section>`;
}

/** `parts` and `scripts` are HTML already. */
export function pageHtml(assets: Assets, title: string, parts: string[], scripts: string[] = []): string {
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${escapeHtml(title)}</title><link rel="icon" href="data:,"><style>${assets("app.css")}</style>`,
    `<body><main><h1>${escapeHtml(title)}</h1>`,
    ...parts,
    "</main>",
    ...scripts,
    "</body></html>",
  ].join("\n");
}
