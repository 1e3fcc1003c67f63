import type { CheckStatus } from "../../receipts/checks.ts";
import { finite, gain, showGain, showInterval, showScore } from "../../score/gain.ts";
import type { Metrics } from "../../score/schemas.ts";
import { count } from "../../text/words.ts";
import { briefly, checksOfMove } from "../checks.ts";
import { changesEvaluator } from "../lookups.ts";
import type { Move, State } from "../state.ts";
import { findingsOf } from "./evidence.ts";
import type { Flag } from "./flags.ts";

export interface MergeReport {
  commit: string;
  how: Move["how"];
  pr: number | null;
  lane: string | null;
  title: string;
  hypothesis: string;
  before: number;
  score: number;
  /** Positive is better. Under noise it is the estimate from fresh runs of both sides, with its 95% interval. */
  gain: number;
  interval: [number, number] | null;
  gain_text: string;
  receipt: string;
  files: string[];
  evaluator_files: string[];
  /** A later merge or adoption left it out. `discarded` says that it was the owner's adoption. */
  displaced: boolean;
  discarded: boolean;
  /** The owner's reason for reverting it. */
  reverted: string | null;
  /** The steps that it reverts. */
  reverts: string[];
  /** It changed the evaluator, so it has no gain, and `before` is its own score. */
  rescores: boolean;
  /** Failures in its measurement that were tried again. */
  retried: number;
  metrics: Metrics;
  holdout: number | null;
  flags: Flag[];
  checks: CheckStatus[];
}

export function mergesOf(state: State): MergeReport[] {
  const goal = state.policy?.goal ?? "max";
  const findings = findingsOf(state);
  return state.moves.map((move, index) => {
    const { before: last = move.score, metrics = {}, flags = [] } = findings[index] ?? {};
    const { commit, how, pr, lane, title, score, verdict, receipt, files, evaluator_files, owner } = move;
    const rescores = changesEvaluator(move);
    const unpaired = how === "adoption" && state.noise === "noisy" && !verdict;

    const interval = verdict?.interval ?? null;
    const before = rescores || unpaired ? score : last;
    const gained = verdict?.gain ?? gain(goal, score, before);
    const range = interval ? `, ${showInterval(interval, before)}` : "";
    const removal = state.removed.get(commit);
    return {
      commit,
      how,
      pr: pr ?? null,
      lane: lane ?? null,
      title,
      hypothesis: state.prs[(pr ?? 0) - 1]?.hypothesis ?? "",
      before,
      score,
      gain: gained,
      interval,
      gain_text: rescores
        ? "a changed evaluator, so earlier scores do not compare"
        : unpaired
          ? "not compared with main"
          : showGain(goal, score, before) + range,
      receipt,
      files,
      evaluator_files,
      displaced: removal !== undefined && removal.how !== "reverted",
      discarded: removal?.how === "discarded",
      reverted: removal?.how === "reverted" ? removal.reason : null,
      reverts: owner?.reverts?.commits ?? [],
      rescores,
      retried: move.retried ?? 0,
      metrics,
      holdout: state.holdouts.get(move.tree)?.score ?? null,
      flags,
      checks: briefly(checksOfMove(state, move)),
    };
  });
}

/** Whether a step is a lane's win that main still has. */
export function earnsCredit({ how, displaced, reverted }: MergeReport): boolean {
  return how !== "adoption" && !displaced && reverted === null;
}

/** Whether main still has this win, and the owner has a reason to doubt it. */
export function needsALook(merge: MergeReport): boolean {
  return earnsCredit(merge) && merge.flags.length > 0;
}

/** The lane whose wins gained most. Gains under different evaluators do not add up, so only the latest one's count. */
export function mostGained(merges: MergeReport[]): { name: string; why: string } | undefined {
  const last = merges.findLastIndex(earnsCredit);
  const since = merges.findLastIndex(({ rescores }, index) => rescores && index < last);
  const counted = merges.slice(since + 1).filter(earnsCredit);
  const wins = (lane: string | null): MergeReport[] => counted.filter((merge) => merge.lane === lane);
  const total = (lane: string | null): number => wins(lane).reduce((sum, merge) => finite(sum + merge.gain), 0);
  const [name] = [...new Set(counted.map(({ lane }) => lane))].sort((one, other) => total(other) - total(one));
  if (!name) return undefined;
  const period = since < 0 ? "" : " since the evaluator changed";
  return {
    name,
    why: `its ${count(wins(name).length, "merge")}${period} gained ${showScore(total(name))}, the most of any lane`,
  };
}
