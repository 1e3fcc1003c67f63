import { readFileSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import { status } from "../../../api/owner-routes.ts";
import { fold } from "../../../flows/registry.ts";
import { Git } from "../../../platform/git/git.ts";
import { bundled } from "../../../platform/package.ts";
import type { State } from "../../../run/state.ts";
import { findRun, type RunFolder } from "../../../run/store/folder.ts";
import { Journal } from "../../../run/store/journal.ts";
import { type ChartPoint, ChartPoints } from "../../../run/views/charts/chart-points.ts";
import type { RunReport } from "../../../run/views/report/report.ts";
import { reportOf } from "../../../run/views/report/report.ts";
import { liveStatusOf } from "../../../run/views/status/live-status.ts";
import { UsageError } from "../../../text/errors.ts";
import { printable } from "../../../text/words.ts";
import type { JsonOption } from "../../output.ts";
import { jsonText, print } from "../../output.ts";
import { liveClient, type RunOption } from "../../reach.ts";
import { measurementsCsv, reportMarkdown } from "../../show/report-documents.ts";
import { reportHtml } from "../../show/report-html.ts";
import { reportText } from "../../show/report-text.ts";

/** A run's state and report, and on demand the points of its charts. */
export async function readRun(folder: RunFolder): Promise<{ state: State; data: RunReport; points(): ChartPoint[] }> {
  const live = await liveClient(folder)
    ?.call(status, {})
    .catch(() => undefined);
  const journal = new Journal(folder.journal);
  const state = fold(journal.read());
  const data = reportOf(state, liveStatusOf(folder, state, live), folder);
  const points = (): ChartPoint[] => {
    const marks = new ChartPoints();
    for (const event of journal.read()) marks.add(event);
    return marks.all;
  };
  return { state, data, points };
}

export function builtAsset(name: string): string {
  return readFileSync(bundled("web", name), "utf8");
}

export type DocumentOptions = JsonOption & { format?: string; output?: string };

/** The format that `--format`, `--json` or the output file's ending asks for. */
export function formatAsked({ format, json, output = "" }: DocumentOptions): string {
  return (format ?? (json ? "json" : extname(output).slice(1) || "text")).toLowerCase();
}

export function writeDocument({ output }: DocumentOptions, text: string): void {
  if (output) writeFileSync(output, `${printable(text)}\n`);
  else print(text);
}

export async function report(options: RunOption & DocumentOptions): Promise<void> {
  const folder = findRun(options.run);
  const { state, data, points } = await readRun(folder);
  const formats = new Map<string, () => string | Promise<string>>([
    ["text", () => reportText(data)],
    ["txt", () => reportText(data)],
    ["markdown", () => reportMarkdown(data)],
    ["md", () => reportMarkdown(data)],
    ["json", () => jsonText(data, 2)],
    ["csv", () => measurementsCsv(state)],
    ["html", () => reportHtml(state, data, points(), new Git(folder.repo), builtAsset)],
  ]);
  const write = formats.get(formatAsked(options));
  if (!write) throw new UsageError("--format must be text, markdown, json, csv or html.");
  writeDocument(options, await write());
}
