import type { Changes } from "../../api/view-routes.ts";
import { fileDiffs } from "../../platform/git/file-diffs.ts";
import type { Git } from "../../platform/git/git.ts";
import type { State } from "../../run/state.ts";
import type { ChartPoint } from "../../run/views/charts/chart-points.ts";
import type { RunReport } from "../../run/views/report/report.ts";
import type { ReviewedMerge } from "../../run/views/report/review.ts";
import { reviewOf } from "../../run/views/report/review.ts";
import { escapeHtml } from "../../text/words.ts";
import { jsonText } from "../output.ts";
import { type Assets, pageHtml, tableHtml } from "./html.ts";
import { summaryOf, tablesOf } from "./report-tables.ts";

// The report as one HTML file that loads nothing else.

/** Limits on the file's size. Flagged merges come first, so they get their diffs before the room is used up. */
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

export async function reportHtml(
  state: State,
  report: RunReport,
  marks: ChartPoint[],
  git: Git,
  assets: Assets,
): Promise<string> {
  const scores = marks.filter(({ kind }) => kind === "main" || kind === "candidate");
  const lanes = [...new Set([...report.lanes.map(({ name }) => name), ...scores.map(({ lane }) => lane)])].filter(
    Boolean,
  );
  const review = reviewOf(state, report, 0, MOST_MERGES);
  const { merges } = review;
  const data = {
    chart: { marks: scores, lanes, now: { t: report.elapsed_ms, usd: report.cost_usd }, over: "t" },
    review,
    diffs: await withDiffs(git, merges),
  };
  const script = assets("report.js");
  // The review section shows the workloads and the merges, so the tables list only the merges for which it had no room.
  const rest = report.merges.filter(({ commit }) => !merges.some((one) => one.commit === commit));
  const next = {
    title: "Next",
    rows: [
      ["To", "Run"],
      ...report.commands
        .filter(({ purpose }) => purpose !== "Verify")
        .map(({ purpose, command }) => [purpose, command]),
    ],
  };
  return pageHtml(
    assets,
    `pfc run ${report.run_id}`,
    [
      ...summaryOf(report).map(({ text, tone }) => `<p class="${tone ?? ""}">${escapeHtml(text)}</p>`),
      '<div id="review"></div>',
      ...[...tablesOf({ ...report, merges: rest, workloads: [] }), next].map(tableHtml),
    ],
    [
      `<script id="data" type="application/json">${embedded(data)}</script>`,
      // The highlighter's source contains `<!--`, which would break the script tag unless it is escaped.
      `<script>${script.replaceAll("<!--", "\\x3c!--")}</script>`,
    ],
  );
}
