import type { State } from "../../run/state.ts";
import type { MergeReport } from "../../run/views/report/merges.ts";
import { needsALook } from "../../run/views/report/merges.ts";
import type { RunReport } from "../../run/views/report/report.ts";
import { inert } from "../../text/forge-text.ts";
import { oneLine, short } from "../../text/words.ts";
import { plainBaseline } from "../../workspace/prepared.ts";
import { escapeMarkdown, tableMarkdown } from "./report-documents.ts";
import { workloadTable } from "./report-tables.ts";

// The pull request of `pfc publish`, for a reviewer who has never heard of the run.

/** GitHub limits a description to 65,536 characters. */
const CHANGES_SHOWN = 40;

export interface Published {
  merges: MergeReport[];
  /** What the commits gain, and in a sentence how that is known. */
  gain: string;
  /** The gain without its interval, if it has one. */
  brief?: string;
  evidence: string;
  /** Whether these commits are the run's whole result. Only then does the run's table of workloads apply to them. */
  whole: boolean;
  /** The subjects of the commits that take out what was published earlier. */
  reverts: string[];
}

/** Paths in the workspace become relative, and of any other absolute path only the name stays. */
export function withoutLocalPaths(text: string, { workspace }: State): string {
  return text.replaceAll(`${workspace.dir}/`, "./").replace(/(?<![\w.:/~…-])~?(?:\/[^\s/'"`]+)+(?=\/[^\s/])/g, "…");
}

function changeText(
  { title, gain_text, hypothesis, flags, receipt }: MergeReport,
  clean: (text: string) => string,
): string {
  return [
    `- **${clean(title)}**: ${clean(gain_text)}. Receipt \`${short(receipt)}\`.`,
    ...(hypothesis ? [`  - Why: ${clean(hypothesis)}`] : []),
    ...flags.map(({ text }) => `  - **Flag:** ${clean(text)}`),
  ].join("\n");
}

export function describePull(
  state: State,
  report: RunReport,
  { merges, gain, brief = gain, evidence, whole, reverts }: Published,
): { title: string; body: string } {
  const plain = (text: string, most = 500): string => inert(oneLine(withoutLocalPaths(text, state), most));
  const clean = (text: string): string => escapeMarkdown(plain(text));
  const { policy } = state;
  const subject = report.label ?? (report.task.split("\n")[0]?.replace(/^#+ */, "") || "Measured improvements");
  const shown = merges
    .toSorted((one, other) => Number(needsALook(other)) - Number(needsALook(one)))
    .slice(0, CHANGES_SHOWN);
  const commands = [policy?.setup, policy?.check, policy?.eval].flatMap((command) => command || []).join("\n");
  const table = workloadTable(report);
  const parts = [
    `The score is **${clean(gain)}**. ${evidence}`,
    whole && report.workloads.length > 0 && tableMarkdown({ ...table, rows: table.rows.map((row) => row.map(inert)) }),
    "## Changes",
    "Coding agents wrote these. pfc kept each one only after it had measured better than the code before it.",
    [...reverts.map((subject) => `- **${clean(subject)}**`), ...shown.map((merge) => changeText(merge, clean))].join(
      "\n",
    ),
    merges.length > shown.length && `The commits have ${merges.length - shown.length} more.`,
    "## How to verify",
    `Run this on the base branch and on this one. ${policy?.goal === "min" ? "Lower" : "Higher"} is better.`,
    withoutLocalPaths(commands, state).replace(/^/gm, "    "),
    plainBaseline(state) !== state.baseline.commit &&
      "The scripts in `.pfc/` were written for the run, and are not in this branch. The run's repository has them.",
    `Each commit names its signed receipt. Whoever has the run can check them all with \`pfc verify --run ${state.id}\`.`,
  ];
  return {
    title: `${plain(subject, 100).replace(/\.$/, "")} (${brief})`,
    body: parts.filter(Boolean).join("\n\n"),
  };
}
