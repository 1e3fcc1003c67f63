import type { Policy } from "../../receipts/policy.ts";
import type { Candidate, Car } from "../../run/events.ts";
import { undecidedText } from "../../run/fold/ideas.ts";
import { noiseOf } from "../../run/judging/noise.ts";
import { scoreKnown } from "../../run/lookups.ts";
import type { Base, Judged, Wanted } from "../../run/methods/method.ts";
import type { RefusalCause } from "../../run/refusal-cause.ts";
import type { Attempts, Measurement, MergeReview, Queued, State } from "../../run/state.ts";
import { gain } from "../../score/gain.ts";
import type { Assessment } from "./assessment.ts";
import { assess, winner } from "./assessment.ts";

// What becomes of one pull request: its merge lands, its own tree does, or neither.

export type Choice =
  /** `likely` says whether the merge will probably win, so that further cars should be stacked on it. */
  | (Omit<Wanted, "is"> & { is: "measure"; review?: ReviewRequest; likely: boolean })
  | { is: "land"; displaces: boolean; judged: Judged }
  | { is: "refuse"; cause: RefusalCause; reason: string; measurement?: Measurement };

export type ReviewRequest = Omit<MergeReview, keyof Attempts | "unanswered">;

type Known = Exclude<Assessment, Wanted>;

function explain(assessment: Known): string {
  if (assessment.is === "barred") return assessment.obstacle.text;
  if (assessment.is === "unmeasured") return `has no score, because ${assessment.reason}`;
  if (assessment.is === "judged" && assessment.verdict.outcome === "undecided")
    return undecidedText(assessment.verdict.reason);
  return assessment.is === "failed"
    ? `${causeOf(assessment) === "differs" ? "changes what the program does" : "has no score"}: ${assessment.measurement.failure?.detail}`
    : `is no improvement: ${assessment.verdict.reason}`;
}

function causeOf(assessment: Known): RefusalCause {
  if (assessment.is === "failed" && assessment.measurement.failure?.gave_up) return "gave_up";
  if (assessment.is === "failed" && assessment.measurement.failure?.stage === "same") return "differs";
  if (assessment.is !== "judged") return assessment.is === "barred" ? assessment.obstacle.cause : assessment.is;
  if (assessment.verdict.outcome) return assessment.verdict.outcome === "undecided" ? "undecided" : "worse";
  const [low = 0, high = 0] = assessment.verdict.interval ?? [];
  return low < 0 && high > 0 ? "undecided" : "worse";
}

export function undecidable(why: string): Extract<Choice, { is: "refuse" }> {
  const reason = `pfc could not decide it, through no fault of the change. Submit it again with pfc pr open. ${why}`;
  return { is: "refuse", cause: "unmeasured", reason };
}

function refuse(merged: Known, own?: Known, alone = own && explain(own)): Choice {
  if (merged.is === "unmeasured") return undecidable(`It ${explain(merged)}`);
  const [measurement] = [own, merged].flatMap((one) =>
    one && "measurement" in one && one.measurement ? [one.measurement] : [],
  );
  const reason =
    alone && alone !== explain(merged)
      ? `merged with main, it ${explain(merged)}\nAlone, it ${alone}`
      : `it ${explain(merged)}`;
  return { is: "refuse", cause: causeOf(merged), reason, measurement };
}

/** Whether what the lane has measured already gives reason to think that its own tree beats its merge. */
function looksBetterAlone(state: State, policy: Policy, own: Candidate, { measurement, verdict }: Judged): boolean {
  const known = scoreKnown(state, own.tree);
  if (!known || own.obstacle) return false;
  // The lane's run and the merge's were taken at different times.
  const drift = 2 * (noiseOf(state)?.noise ?? 0) * Math.abs(measurement.score ?? 0);
  const noise = (verdict.interval?.[1] ?? verdict.gain) - verdict.gain;
  return gain(policy.goal, known.score ?? 0, measurement.score ?? 0) > noise + drift;
}

/**
 * The merge is measured first. The pull request's own tree displaces other work only if nothing bars it, it beats
 * the base, and its merge conflicts, has failed or loses to it.
 */
export function chooseFor(state: State, policy: Policy, queued: Queued, car: Car, base: Base): Choice {
  const merged = assess(state, policy, queued, car.merged, base);
  if (merged.is === "wanted") return { ...merged, is: "measure", likely: true };
  const won = winner(merged);
  const landing: Choice | undefined = won && { is: "land", displaces: false, judged: won };
  // When a merge hangs or is given up on, its own tree would most likely cost as much again.
  const { timed_out, gave_up } = (merged.is === "failed" && merged.measurement.failure) || {};
  if (
    !car.own ||
    timed_out ||
    gave_up ||
    merged.is === "unmeasured" ||
    (merged.is === "judged" && merged.verdict.outcome === "undecided")
  )
    return landing ?? refuse(merged);
  if (landing && !looksBetterAlone(state, policy, car.own, landing.judged)) return landing;

  // Under noise a merge can miss by bad luck, so that alone does not show the pull request to be better without it.
  if (merged.is === "judged" && !car.own.obstacle && (landing || merged.verdict.method !== "exact")) {
    const versusMerge = assess(state, policy, queued, car.own, { ...car.merged, score: merged.measurement.score });
    if (versusMerge.is === "wanted")
      return { ...versusMerge, is: "measure", likely: landing !== undefined, ahead: landing !== undefined };
    if (!winner(versusMerge)) return landing ?? refuse(merged, undefined, "was not shown to be better than that merge");
  }
  const own = assess(state, policy, queued, car.own, base);
  if (own.is === "wanted") return { ...own, is: "measure", likely: false };
  const alone = winner(own);
  return alone ? { is: "land", displaces: true, judged: alone } : (landing ?? refuse(merged, own));
}
