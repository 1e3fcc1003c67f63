import { posix } from "node:path";
import type { CheckName } from "../../../receipts/checks.ts";
import { comparesBehaviour, namesJudged } from "../../../receipts/policy.ts";
import { scoreBefore } from "../../../score/gain.ts";
import { scoreIsTime } from "../../../score/is-time.ts";
import type { Metrics } from "../../../score/schemas.ts";
import { checksOfMove } from "../../judging/checks.ts";
import { holdoutStep } from "../../judging/metrics.ts";
import type { Measurement, Move, State } from "../../state.ts";
import type { StepEvidence } from "./flags.ts";
import { type Flag, flagsOf, isOutsized, sizeOf, usualGains } from "./flags.ts";
import { someOf, type Workload, type Workloads, workloadsOf } from "./workloads.ts";

// Gathers, for each step of main, what its flags are raised from.

/** `step` is a curve's axis, and no result. */
function withoutStep({ step: _, ...metrics }: Metrics = {}): Metrics {
  return metrics;
}

export function allMetrics(measurement: Measurement | undefined): Metrics {
  return withoutStep(measurement?.for_owner?.metrics ?? measurement?.metrics);
}

/** The little that is kept of a step's table and of main's runs beside it, which are costly to fetch and to hold. */
interface Digest {
  outsized: Workload[];
  worse: Workloads;
  mainMetrics?: Metrics;
}

const digests = new WeakMap<Move, Digest>();

function digestOf(state: State, move: Move): Digest {
  const known = digests.get(move);
  if (known) return known;
  const own = state.receipts.get(move.receipt);
  const [rows, beside] = [workloadsOf(state, own), own?.for_owner?.main_metrics];
  const digest = {
    outsized: rows.filter((row) => !row.worse && isOutsized(state.policy?.goal ?? "min", row)).slice(0, 100),
    worse: someOf(rows, 0, 5),
    mainMetrics: beside && withoutStep(beside),
  };
  digests.set(move, digest);
  return digest;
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
  const unchecked = policy.strict && !comparesBehaviour(policy) && scoreIsTime(policy, state.format);

  return moves.map((move, index) => {
    const [checks, { outsized, mainMetrics }] = [checksOfMove(state, move), digestOf(state, move)];
    const same = checks.some(({ name, outcome }) => name === "same" && outcome === "passed");
    const last = moves[index - 1];
    const [own, earlier] = [
      state.receipts.get(move.receipt),
      last ? state.receipts.get(last.receipt) : baseline.measurement,
    ];
    const skipped = (name: CheckName): string | undefined =>
      checks.find((check) => check.name === name && check.outcome === "skipped")?.evidence;
    return {
      goal: policy.goal,
      ...scoresOf(state, move, index),
      holdout: holdoutStep(state, move.tree, (last ?? baseline).tree),
      noHoldout: skipped("holdout"),
      holdoutJudged: policy.strict && policy.holdout_tolerance === undefined,
      behaviour: unchecked ? "unchecked" : same ? "same" : undefined,
      printed: own?.for_owner?.printed,
      printedBefore: earlier?.for_owner?.printed,
      metrics: allMetrics(own),
      metricsBefore: mainMetrics ?? allMetrics(earlier),
      judged,
      workloads: outsized,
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
  worse: Workloads;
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
    worse: digestOf(state, state.moves[index] as Move).worse,
  }));
  known.set(state, { steps: state.moves.length, findings });
  return findings;
}

/** The flagged merges that main still has, latest last. */
export function flaggedMerges(state: State): { pr: number | null; commit: string; title: string; flags: Flag[] }[] {
  const findings = findingsOf(state);
  return state.moves.flatMap(({ pr = null, commit, title }, index) => {
    const { flags = [] } = findings[index] ?? {};
    return flags.length > 0 && !state.removed.has(commit) ? [{ pr, commit, title, flags }] : [];
  });
}

export function standingFlags(state: State): (Flag & { pr: number | null; commit: string })[] {
  return flaggedMerges(state).flatMap(({ pr, commit, flags }) => flags.map((flag) => ({ ...flag, pr, commit })));
}
