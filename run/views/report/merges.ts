import type { CheckStatus } from "../../../receipts/checks.ts";
import { finite, gain, showGain, showInterval, showScore } from "../../../score/gain.ts";
import type { Metrics } from "../../../score/schemas.ts";
import { count, oneLine, short } from "../../../text/words.ts";
import { briefly, checksOfMove } from "../../judging/checks.ts";
import { judgingOf } from "../../judging/noise.ts";
import { changesEvaluator } from "../../lookups.ts";
import type { Move, State } from "../../state.ts";
import { findingsOf } from "../figures/evidence.ts";
import type { Flag } from "../figures/flags.ts";
import type { Workloads } from "../figures/workloads.ts";

const NO_WORKLOADS: Workloads = { rows: [], total: 0, worse: 0 };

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
  /** Null in a run from before pfc counted them. */
  lines: { added: number; removed: number } | null;
  /** The first few workloads that it made worse. */
  worse: Workloads;
  evaluator_files: string[];
  /** A later merge or adoption left it out. `discarded` says that it was the owner's adoption. */
  displaced: boolean;
  discarded: boolean;
  /** The better pull request that took its place. It keeps its gain all the same. */
  superseded_by: number | null;
  /** The reason for reverting it. */
  reverted: string | null;
  /** It was pfc, and not the owner, that reverted it or that made this revert, because main behaved differently. */
  by_pfc: boolean;
  /** The steps that it reverts. */
  reverts: string[];
  /** The step changed the evaluator, so it has no gain, and `before` is its own score. */
  rescores: boolean;
  /** Failures in its measurement that were tried again. */
  retried: number;
  metrics: Metrics;
  holdout: number | null;
  flags: Flag[];
  checks: CheckStatus[];
}

export function nameOf({ pr, commit }: { pr?: number | null; commit: string }): string {
  return pr ? `#${pr}` : short(commit);
}

export function isTakenOutByPfc({ removed }: State, commit: string): boolean {
  const removal = removed.get(commit);
  return removal?.how === "reverted" && removal.by_pfc === true;
}

export function mergesOf(state: State): MergeReport[] {
  const goal = state.policy?.goal ?? "max";
  const findings = findingsOf(state);
  const pulls = new Map(state.moves.map(({ commit, pr }) => [commit, pr]));
  return state.moves.map((move, index) => {
    const { before: last = move.score, metrics = {}, flags = [], worse = NO_WORKLOADS } = findings[index] ?? {};
    const { commit, how, pr, lane, title, score, verdict, receipt, files, evaluator_files, owner } = move;
    const rescores = changesEvaluator(move);
    const unpaired = how === "adoption" && judgingOf(state).needsPartner && !verdict;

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
      lines: move.lines ?? null,
      worse,
      evaluator_files,
      displaced: removal !== undefined && removal.how !== "reverted",
      discarded: removal?.how === "discarded",
      superseded_by: (removal?.how === "displaced" && pulls.get(removal.by)) || null,
      reverted: removal?.how === "reverted" ? removal.reason : null,
      by_pfc: owner?.reverts?.by_pfc ?? isTakenOutByPfc(state, commit),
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

/** Whether a step is a lane's win that the owner has let stand. One that a better win overtook still counts. */
export function earnsCredit({ how, discarded, reverted }: MergeReport): boolean {
  return how !== "adoption" && !discarded && reverted === null;
}

/** Whether main still has this win, and the owner has a reason to doubt it. */
export function needsALook(merge: MergeReport): boolean {
  return earnsCredit(merge) && !merge.displaced && merge.flags.length > 0;
}

/** What a reader of this step must know before anything else. */
export function cautions({ displaced, discarded, superseded_by, reverted, by_pfc, flags }: MergeReport): string[] {
  return [
    reverted !== null && `${by_pfc ? "pfc took it out of main" : "You reverted it"}: ${oneLine(reverted, 300)}`,
    displaced &&
      (discarded
        ? "Your adoption discarded it."
        : `${superseded_by ? `#${superseded_by}` : "A later merge"} scored better, and displaced it.`),
    ...flags.map(({ text }) => `Flag: ${oneLine(text, 500)}`),
  ].filter((caution) => caution !== false);
}

/** Who made the step, and its figures, in the words of every report. */
export function wordsFor(merge: MergeReport): { from: string; gain: string } {
  const { how, lane, by_pfc, before, score, gain_text, lines } = merge;
  const scores = `${before === score && how === "adoption" ? "" : `${showScore(before)} to `}${showScore(score)}`;
  return {
    from: how === "adoption" ? (by_pfc ? "by pfc" : "by you") : (lane ?? "from outside"),
    gain: `${scores}: ${gain_text}${lines ? `, in +${lines.added} -${lines.removed} lines` : ""}`,
  };
}

/**
 * What the wins that `isOwn` picks have gained under the latest evaluator. A revert takes away what it cost main, shared
 * among the wins that it names. So the lanes' gains and those of the owner's adoptions add up to the run's.
 */
export function gainOf(merges: MergeReport[], isOwn: (merge: MergeReport) => boolean): number {
  const counted = merges.slice(merges.findLastIndex(({ rescores }) => rescores) + 1);
  const sum = (some: MergeReport[]): number => some.reduce((total, merge) => finite(total + merge.gain), 0);
  const wins = counted.filter(({ how }) => how !== "adoption");
  const lost = counted.map(({ reverts, gain: cost }) => {
    const named = reverts.length > 0 ? wins.filter(({ commit }) => reverts.includes(commit)) : [];
    return sum(named) > 0 ? cost * (sum(named.filter(isOwn)) / sum(named)) : 0;
  });
  return lost.reduce((total, cost) => finite(total + cost), sum(wins.filter(isOwn)));
}

/** The lane whose wins gained most. Gains under different evaluators do not add up, so only the latest one's count. */
export function mostGained(merges: MergeReport[]): { name: string; why: string } | undefined {
  const last = merges.findLastIndex(earnsCredit);
  const since = merges.findLastIndex(({ rescores }, index) => rescores && index < last);
  const counted = merges.slice(since + 1).filter(earnsCredit);
  const wins = (lane: string | null): MergeReport[] => counted.filter((merge) => merge.lane === lane);
  const until = merges.findIndex(({ rescores }, index) => rescores && index > last);
  const period = merges.slice(0, until < 0 ? undefined : until);
  const totals = new Map(
    [...new Set(counted.map(({ lane }) => lane))].map((lane) => [lane, gainOf(period, (merge) => merge.lane === lane)]),
  );
  const [name, total] = [...totals].sort(([, one], [, other]) => other - one)[0] ?? [];
  if (!name) return undefined;
  const when = since < 0 ? "" : " since the evaluator changed";
  return {
    name,
    why: `its ${count(wins(name).length, "merge")}${when} gained ${showScore(total)}, the most of any lane`,
  };
}
