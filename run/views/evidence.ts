import { posix } from "node:path";
import type { CheckName } from "../../receipts/checks.ts";
import { namesJudged } from "../../receipts/policy.ts";
import { scoreBefore } from "../../score/gain.ts";
import type { Metrics } from "../../score/schemas.ts";
import { checksOfMove } from "../checks.ts";
import { holdoutStep } from "../judging.ts";
import type { Measurement, Move, State } from "../state.ts";
import type { StepEvidence } from "./flags.ts";
import { type Flag, flagsOf, sizeOf, usualGains } from "./flags.ts";
import { workloadsOf } from "./workloads.ts";

// Gathers, for each step of main, what its flags are raised from.

export function allMetrics(measurement: Measurement | undefined): Metrics {
  return measurement?.for_owner?.metrics ?? measurement?.metrics ?? {};
}

function scoresOf(state: State, { score, verdict }: Move, index: number): { score: number; before: number } {
  const last = state.moves[index - 1]?.score ?? state.baseline.measurement?.score ?? score;
  // Under noise, main was measured again beside it.
  return { score, before: verdict?.interval ? scoreBefore(state.policy?.goal ?? "max", score, verdict.gain) : last };
}

function gather(state: State): StepEvidence[] {
  const { policy, moves, baseline } = state;
  if (!policy) return [];
  const sizes = moves
    .map((move, index) => scoresOf(state, move, index))
    .map(({ score, before }) => sizeOf(score, before));
  const usualBeside = usualGains(sizes.filter((_, index) => moves[index]?.how !== "adoption"));
  const judged = namesJudged(policy);
  // A file that the owner gave to the lanes by name is theirs to change, as with `python train.py`.
  const given = policy.paths.map((path) => posix.join(policy.dir, path));

  return moves.map((move, index) => {
    const last = moves[index - 1];
    const [own, earlier] = [
      state.receipts.get(move.receipt),
      last ? state.receipts.get(last.receipt) : baseline.measurement,
    ];
    const skipped = (name: CheckName): string | undefined =>
      checksOfMove(state, move).find((check) => check.name === name && check.outcome === "skipped")?.evidence;
    return {
      goal: policy.goal,
      ...scoresOf(state, move, index),
      holdout: holdoutStep(state, move.tree, (last ?? baseline).tree),
      noHoldout: skipped("holdout"),
      printed: own?.for_owner?.printed,
      printedBefore: earlier?.for_owner?.printed,
      metrics: allMetrics(own),
      metricsBefore: own?.for_owner?.main_metrics ?? allMetrics(earlier),
      judged,
      workloads: workloadsOf(state, own),
      unproven: own?.guard_tests?.find(({ outcome }) => outcome === "unproven"),
      evaluatorFiles: move.evaluator_files.filter((path) => !given.includes(path)),
      retried: move.retried ?? 0,
      unreviewed: skipped("review"),
      usualGain: usualBeside(sizes[index] ?? 0),
    };
  });
}

export interface StepFindings {
  before: number;
  metrics: Metrics;
  metricsBefore: Metrics;
  flags: Flag[];
}

// The status is asked for far more often than main moves.
const known = new WeakMap<State, { steps: number; findings: StepFindings[] }>();

/** One for each move of main. The owner's own steps get no flags. */
export function findingsOf(state: State): StepFindings[] {
  const cached = known.get(state);
  if (cached?.steps === state.moves.length) return cached.findings;
  const findings = gather(state).map((step, index) => ({
    before: step.before,
    metrics: step.metrics,
    metricsBefore: step.metricsBefore,
    flags: state.moves[index]?.how === "adoption" ? [] : flagsOf(step),
  }));
  known.set(state, { steps: state.moves.length, findings });
  return findings;
}

/** The flags of the merges that main still has, latest last. */
export function standingFlags(state: State): (Flag & { pr: number | null; commit: string })[] {
  const findings = findingsOf(state);
  return state.moves.flatMap(({ pr = null, commit }, index) =>
    state.removed.has(commit) ? [] : (findings[index]?.flags ?? []).map((flag) => ({ ...flag, pr, commit })),
  );
}
