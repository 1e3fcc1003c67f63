import type { Evaluated } from "../../api/evaluated.ts";
import type { Policy } from "../../receipts/policy.ts";
import { guardFacts, guardsNeedComparing, tieWonOver } from "../../run/judging/metrics.ts";
import { judgingOf, noiseOf } from "../../run/judging/noise.ts";
import type { State } from "../../run/state.ts";
import { keepsOwnLine } from "../../run/team/rivals.ts";
import { agree, beats, gain, percent, showGain, showScore } from "../../score/gain.ts";
import { guardBreach } from "../../score/guards/guards.ts";
import { listSome } from "../../text/words.ts";
import type { Forecast } from "./forecast.ts";

function oneRunText(state: State, score: number): string {
  const noise = noiseOf(state)?.noise;
  const size = noise ? ` by about ${percent(noise)}` : "";
  return `One run scored ${showScore(score)}. Runs differ${size}, so that says little. To compare it soundly: pfc evaluate --compare.`;
}

function verdictText(state: State, policy: Policy, found: Forecast): { improves: boolean | null; text: string } {
  const { judged, base, conflicts, measurement } = found;
  const score = measurement.score ?? base;
  // A lane that builds on its own merged work is behind main by a merge commit alone.
  const behind = judged === "base" && (conflicts.length > 0 || base !== state.main.score);
  const rival = behind ? `${showScore(base)} for the older main that it is built on` : `main's ${showScore(base)}`;
  const scores = `${judged === "merge" ? "Merged with main: " : ""}${showScore(score)} against ${rival}`;
  const { kind, verdict } = measurement;
  if (kind === "custom" && verdict) {
    const open = verdict.outcome === "undecided";
    const words = open ? "Undecided" : verdict.improves ? "Better" : "Not better";
    const whom = judged === "base" ? "the older main that it is built on" : "main";
    // Work that conflicts with main can land only by replacing main, so it must beat today's main too.
    const behindMain = conflicts.length > 0 && !beats(policy, score, state.main.score ?? base);
    return {
      improves: behindMain ? false : open ? null : verdict.improves,
      text: `${words}, in pairs with ${whom}: ${verdict.reason}. A pull request is measured afresh.`,
    };
  }
  if (!judgingOf(state).oneRunDecides || !agree(measurement.samples))
    return { improves: null, text: oneRunText(state, score) };
  const tie = judged !== "base" && tieWonOver(state, measurement, state.main);
  if (tie) return { improves: true, text: `It wins on the tiebreak: ${tie}.` };
  const better = beats(policy, score, base);
  const short =
    !better && gain(policy.goal, score, base) > 0 ? `, short of min_improvement ${policy.min_improvement}` : "";
  const text = `${better ? "" : "No improvement: "}${scores}, ${showGain(policy.goal, score, base)}${short}.`;
  if (!behind) return { improves: better, text };
  const beatsMain = beats(policy, score, state.main.score ?? base);
  if (conflicts.length > 0)
    return {
      improves: beatsMain,
      text: `${beatsMain ? "Better than main" : "No improvement"}: main has moved on to ${showScore(state.main.score)}. Yours scores ${scores}.`,
    };
  return {
    improves: better || beatsMain,
    text: `${text} Main has moved on to ${showScore(state.main.score)}, and your commit merges with it cleanly.`,
  };
}

/** What a lane is told when its commit conflicts with main. */
export function conflictText(state: State, lane: string, conflicts: string[]): string {
  const files = `It conflicts with main in ${listSome(conflicts)}`;
  return keepsOwnLine(state, lane)
    ? `${files}, as a rival design may. If it beats main, it lands as it is, in main's place.`
    : `${files}. If main's change and yours can work together, merge origin/main to keep both wins. If they are two ways to do one thing, keep the better.`;
}

/** What a measurement means for the lane that asked for it, and what to do next. */
export function adviceOn(
  state: State,
  policy: Policy,
  found: Forecast,
  lane: string,
): Pick<Evaluated, "improves" | "advice"> {
  const { measurement, conflicts } = found;
  if (measurement.failure?.stage === "same")
    return {
      improves: null,
      advice:
        "The program must behave as the baseline does. Show the difference again with that seed, and mend its cause: every later change meets that seed too.",
    };
  if (measurement.failure)
    return { improves: null, advice: "Mend it, or if the failure was chance, have it measured again." };
  if (measurement.tree === state.main.tree) return { improves: null, advice: "That is main's own tree." };
  if (!state.flow.gated && measurement.kind !== "custom" && !judgingOf(state).oneRunDecides)
    return { improves: null, advice: oneRunText(state, measurement.score ?? 0) };
  if (!state.flow.gated && measurement.kind !== "custom")
    return {
      improves: null,
      advice: `${showScore(measurement.score)} against the baseline's ${showScore(state.main.score)}.`,
    };
  const scored = verdictText(state, policy, found);
  const breach = state.flow.gated && guardBreach(policy.guards, guardFacts(state, measurement, state.main.tree));
  // If main has moved since the lane began, or a noisy guard is near its limit, only measuring the merge can tell.
  const doubtful =
    found.judged === "base" ||
    !judgingOf(state).oneRunDecides ||
    guardsNeedComparing(state, measurement, state.main.tree);
  const improves = breach && !doubtful ? false : scored.improves;
  const climb = state.ideas.get(found.commit);
  const lastStep = state.ideas.get(climb?.follows ?? "")?.score;
  const parts = [
    scored.text,
    breach && `${doubtful ? "As measured here, it" : "It"} ${breach}.`,
    climb?.climbsFrom
      ? `It is still better than its own last step, ${showScore(lastStep)}. That is progress, so go on if you see more to gain.`
      : keepsOwnLine(state, lane) && typeof lastStep === "number" && `Its own last step scored ${showScore(lastStep)}.`,
    conflicts.length > 0 && conflictText(state, lane, conflicts),
    improves !== false && state.flow.gated && `To submit it: git push -o ready origin HEAD:${lane}/TOPIC`,
  ];
  return { improves, advice: parts.filter(Boolean).join(" ") };
}
