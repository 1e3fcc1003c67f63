import type { Policy } from "../../../receipts/policy.ts";
import { gain, shareOf } from "../../../score/gain.ts";
import { startingScore } from "../../lookups.ts";
import type { State } from "../../state.ts";
import type { ChartPoint } from "../charts/chart-points.ts";
import { courseOf } from "../figures/overall-gain.ts";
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
    | "run_id"
    | "label"
    | "flow"
    | "best"
    | "result"
    | "gain_text"
    | "cost_usd"
    | "cost_unknown"
    | "elapsed_ms"
    | "message"
  > {
  agents: string[];
  lanes: number;
  baseline: number | null;
  /** The share of the score that each dollar gained. Null unless the whole cost is known, and above zero. */
  gain_per_usd: number | null;
  /** The best score so far, each time that it changed. Under noise only `gain`, a share of the start, compares. */
  steps: { elapsed_ms: number; cost_usd: number; score: number; gain: number | null }[];
}

export interface Compared {
  runs: ComparedRun[];
  /** Why their scores may not mean the same. */
  differences: string[];
}

function stepsOf(state: State, { result }: RunReport, points: ChartPoint[]): ComparedRun["steps"] {
  const [goal, start] = [state.policy?.goal ?? "max", startingScore(state) ?? 0];
  const course = new Map(courseOf(state).map(({ move, score }) => [move.seq, score]));
  const steps: ComparedRun["steps"] = [];
  for (const point of points) {
    if (!("score" in point) || point.seq < (state.rescored?.seq ?? 0)) continue;
    const { kind, t, usd, score, seq } = point;
    // With no gate main stands still, and the best of the lanes counts.
    const leads = !state.flow.gated && gain(goal, score, steps.at(-1)?.score ?? score) > 0;
    const comparable = kind === "main" ? (course.get(seq) ?? start) : score;
    if (kind === "main" || leads)
      steps.push({ elapsed_ms: t, cost_usd: usd, score, gain: shareOf(goal, comparable, start) });
  }
  // The line ends at the run's own result, which under noise is a fresh comparison.
  return steps.map((step) => (step === steps.at(-1) && result ? { ...step, gain: result.gain } : step));
}

export function comparedRun(state: State, report: RunReport, points: ChartPoint[]): ComparedRun {
  const { run_id, label, flow, best, result, gain_text, cost_usd, cost_unknown, elapsed_ms, message } = report;
  const [gained = null, isPriced] = [result?.gain, cost_usd > 0 && cost_unknown.length === 0];
  return {
    ...{ run_id, label, flow, best, result, gain_text, cost_usd, cost_unknown, elapsed_ms, message },
    agents: report.cast,
    lanes: report.lanes.length,
    baseline: report.baseline.score,
    gain_per_usd: isPriced && gained !== null ? gained / cost_usd : null,
    steps: stepsOf(state, report, points),
  };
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
