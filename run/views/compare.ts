import type { Policy } from "../../receipts/policy.ts";
import { gain } from "../../score/gain.ts";
import type { State } from "../state.ts";
import type { ChartPoint } from "./chart-points.ts";
import type { RunReport } from "./report.ts";

// Runs side by side.

/** The settings that decide what a score means. */
const MEASURING = [
  "eval",
  "goal",
  "metric",
  "primary",
  "setup",
  "check",
  "link",
  "hidden",
  "image",
  "result_file",
] as const;

export interface ComparedRun
  extends Pick<
    RunReport,
    "run_id" | "label" | "flow" | "best" | "gain_text" | "cost_usd" | "cost_unknown" | "elapsed_ms" | "message"
  > {
  agents: string[];
  lanes: number;
  baseline: number | null;
  /** The best score so far, each time that it changed. */
  steps: { elapsed_ms: number; cost_usd: number; score: number }[];
}

export interface Compared {
  runs: ComparedRun[];
  /** Why their scores may not mean the same. */
  differences: string[];
}

export function comparedRun({ flow, policy }: State, report: RunReport, points: ChartPoint[]): ComparedRun {
  const { run_id, label, best, gain_text, cost_usd, cost_unknown, elapsed_ms, message, cast, lanes, baseline } = report;
  const steps: ComparedRun["steps"] = [];
  for (const point of points) {
    if (point.kind !== "main" && point.kind !== "candidate") continue;
    // With no gate main stands still, and the best of the lanes counts.
    const leads = !flow.gated && gain(policy?.goal ?? "max", point.score, steps.at(-1)?.score ?? point.score) > 0;
    if (point.kind === "main" || leads) steps.push({ elapsed_ms: point.t, cost_usd: point.usd, score: point.score });
  }
  const facts = { run_id, label, flow: report.flow, best, gain_text, cost_usd, cost_unknown, elapsed_ms, message };
  return { ...facts, agents: cast, lanes: lanes.length, baseline: baseline.score, steps };
}

export function differencesOf(states: State[]): string[] {
  const differ = (pick: (state: State) => unknown): boolean =>
    new Set(states.map((one) => JSON.stringify(pick(one)))).size > 1;
  const keys = MEASURING.filter((key: keyof Policy) => differ(({ policy }) => policy?.[key]));
  return [
    ...(keys.length > 0 ? [`Their evaluators differ in ${keys.join(", ")}, so their scores may not compare.`] : []),
    ...(differ(({ baseline }) => baseline.tree)
      ? ["They started from different files, which may include the evaluator's."]
      : []),
    ...states.flatMap(({ id, rescored }) => (rescored ? [`The evaluator of ${id} changed in mid-run.`] : [])),
  ];
}
