import * as z from "zod";
import type { ReceiptKind } from "../receipts/statement.ts";

// Why a tree is evaluated. Code elsewhere asks this table about a purpose, and never compares its name.

export const EvaluationPurpose = z.enum([
  "baseline",
  "calibration",
  "lane",
  "merge",
  "score",
  "adoption",
  "custom",
  "probe",
  "idle",
  "compare",
  "confirmation",
  "holdout",
  "same",
  "idle_same",
  "search",
]);
export type EvaluationPurpose = z.infer<typeof EvaluationPurpose>;

export interface PurposeTraits {
  /** `fair` takes turns with other lanes' requests. `spare` runs only on a slot that nothing else wants. */
  priority: "first" | "fair" | "spare";
  /** A `caller` waits for the answer, the `train` may change its mind, and the `run` always wants it. */
  wantedBy: "caller" | "train" | "run";
  /** What the result is used for. */
  feeds:
    | "baseline"
    | "noise"
    | "gate"
    | "leaderboard"
    | "adoption"
    | "advice"
    | "health"
    | "headline"
    | "holdout"
    | "behaviour";
  /** Lanes can read every receipt, so a result that only the owner may see gets none. */
  receipt: ReceiptKind | null;
  /** Whether a run that is stopping waits for it. */
  delaysEnd?: true;
  /** Whether it can run for the owner after the run has ended. */
  afterEnd?: true;
  /** What it is doing, for a person who waits. */
  doing: string;
}

const PURPOSES: Record<EvaluationPurpose, PurposeTraits> = {
  baseline: {
    priority: "first",
    wantedBy: "run",
    feeds: "baseline",
    receipt: "baseline",
    doing: "measuring the baseline",
  },
  calibration: {
    priority: "first",
    wantedBy: "run",
    feeds: "noise",
    receipt: "calibration",
    afterEnd: true,
    doing: "measuring the baseline again, to learn its noise",
  },
  // `pfc evaluate`.
  lane: { priority: "fair", wantedBy: "caller", feeds: "gate", receipt: "measurement", doing: "measuring a commit" },
  merge: {
    priority: "first",
    wantedBy: "train",
    feeds: "gate",
    receipt: "measurement",
    doing: "measuring a pull request",
  },
  idle: {
    priority: "spare",
    wantedBy: "train",
    feeds: "gate",
    receipt: "measurement",
    doing: "measuring an undecided pull request further",
  },
  // In a flow with no gate.
  score: {
    priority: "fair",
    wantedBy: "run",
    feeds: "leaderboard",
    receipt: "measurement",
    delaysEnd: true,
    doing: "scoring a lane's turn",
  },
  // `pfc adopt` and `pfc revert`.
  adoption: {
    priority: "first",
    wantedBy: "caller",
    feeds: "adoption",
    receipt: "adoption",
    afterEnd: true,
    doing: "measuring the owner's change",
  },
  // `pfc evaluate -- COMMAND`.
  custom: {
    priority: "fair",
    wantedBy: "caller",
    feeds: "advice",
    receipt: "custom",
    doing: "running a lane's command",
  },
  // `pfc evaluate --compare`.
  compare: {
    priority: "fair",
    wantedBy: "caller",
    feeds: "advice",
    receipt: "custom",
    doing: "comparing a commit with its base",
  },
  probe: {
    priority: "first",
    wantedBy: "run",
    feeds: "health",
    receipt: null,
    doing: "checking that main still works",
  },
  // `pfc confirm`, and the end of a noisy run.
  confirmation: {
    priority: "first",
    wantedBy: "caller",
    feeds: "headline",
    receipt: "confirmation",
    delaysEnd: true,
    afterEnd: true,
    doing: "comparing main with the baseline afresh",
  },
  holdout: {
    priority: "first",
    wantedBy: "train",
    feeds: "holdout",
    receipt: null,
    delaysEnd: true,
    afterEnd: true,
    doing: "running the holdout",
  },
  same: {
    priority: "first",
    wantedBy: "train",
    feeds: "behaviour",
    receipt: null,
    delaysEnd: true,
    doing: "comparing behaviour with the baseline's",
  },
  idle_same: {
    priority: "spare",
    wantedBy: "run",
    feeds: "behaviour",
    receipt: null,
    doing: "testing main on more inputs",
  },
  search: {
    priority: "first",
    wantedBy: "caller",
    feeds: "behaviour",
    receipt: null,
    doing: "finding the merge that changed main's behaviour",
  },
};

type Purposed = { purpose: EvaluationPurpose; lane?: string };

export function traitsOf({ purpose }: Purposed): PurposeTraits {
  return PURPOSES[purpose];
}

export function feeds(request: Purposed | undefined, use: PurposeTraits["feeds"]): boolean {
  return request !== undefined && traitsOf(request).feeds === use;
}

export function isAwaited(request: Purposed): boolean {
  return traitsOf(request).wantedBy === "caller";
}

/**
 * Whether the merge train asked for it. The train asks only on a lane's behalf, so the holdout of main itself does not
 * count.
 */
export function isTrains(request: Purposed | undefined): boolean {
  return request?.lane !== undefined && traitsOf(request).wantedBy === "train";
}

export function isSpare(request: Purposed | undefined): boolean {
  return request !== undefined && traitsOf(request).priority === "spare";
}

/** Whether it measures the score of a pull request that is ready. */
export function decidesPull(request: Purposed | undefined): boolean {
  return isTrains(request) && feeds(request, "gate") && !isSpare(request);
}
