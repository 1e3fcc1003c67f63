import { readFileSync } from "node:fs";
import type { Changes } from "../../api/view-routes.ts";
import { fileDiffs } from "../../platform/git/file-diffs.ts";
import type { Git } from "../../platform/git/git.ts";
import { bundled } from "../../platform/package.ts";
import type { State } from "../../run/state.ts";
import type { ChartPoint } from "../../run/views/chart-points.ts";
import type { RunReport } from "../../run/views/report.ts";
import type { ReviewedMerge } from "../../run/views/review.ts";
import { reviewOf } from "../../run/views/review.ts";
import { escapeHtml } from "../../text/words.ts";
import { jsonText } from "../output.ts";
import type { ReportTable } from "./report-documents.ts";
import { summaryOf, tablesOf } from "./report-documents.ts";

// The report as one HTML file, which asks for nothing else.

/** Diffs and reviews are given in the order of the review, flagged merges first, until these are used up. */
const DIFF_BYTES = 2_000_000;
const MOST_MERGES = 200;

async function withDiffs(git: Git, merges: ReviewedMerge[]): Promise<Record<string, Changes>> {
  const diffs: Record<string, Changes> = {};
  let room = DIFF_BYTES;
  for (const { commit } of merges) {
    const diff = await fileDiffs(git, `${commit}^...${commit}`, room / 4);
    room -= Buffer.byteLength(embedded(diff));
    if (room < 0) break;
    diffs[commit] = diff;
  }
  return diffs;
}

function embedded(data: unknown): string {
  return jsonText(data).replaceAll("<", "\\u003c");
}

function tableHtml({ title, rows: [head = [], ...body] }: ReportTable): string {
  const cell = (text: string, column: number): string => `<td data-label="${head[column]}">${escapeHtml(text)}</td>`;
  const rows = body.map((cells) => `<tr>${cells.map(cell).join("")}</tr>`).join("");
  return `<section class="card"><h2>${title}</h2><table class="stacks"><thead><tr>${head.map((name) => `<th>${name}</th>`).join("")}</tr></thead><tbody>${rows}</tbody></table></section>`;
}

export async function reportHtml(state: State, report: RunReport, marks: ChartPoint[], git: Git): Promise<string> {
  const scores = marks.filter(({ kind }) => kind === "main" || kind === "candidate");
  const lanes = [...new Set([...report.lanes.map(({ name }) => name), ...scores.map(({ lane }) => lane)])].filter(
    Boolean,
  );
  const review = reviewOf(state, report);
  const merges = review.merges.slice(0, MOST_MERGES);
  const data = {
    chart: { marks: scores, lanes, now: { t: report.elapsed_ms, usd: report.cost_usd }, over: "t" },
    review: { ...review, merges, total: review.merges.length },
    diffs: await withDiffs(git, merges),
  };
  const [css, script] = ["app.css", "report.js"].map((name) => readFileSync(bundled("web", name), "utf8"));
  const title = `pfc run ${escapeHtml(report.run_id)}`;
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${title}</title><link rel="icon" href="data:,"><style>${css}</style>`,
    `<body><main><h1>${title}</h1>`,
    ...summaryOf(report).map((line) => `<p>${escapeHtml(line)}</p>`),
    '<div id="review"></div>',
    ...tablesOf(report).map(tableHtml),
    `</main><script id="data" type="application/json">${embedded(data)}</script>`,
    // The highlighter's own source has the start of an HTML comment in it.
    `<script>${script?.replaceAll("<!--", "\\x3c!--")}</script></body></html>`,
  ].join("\n");
}
