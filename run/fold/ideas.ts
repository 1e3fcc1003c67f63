import type { Policy } from "../../receipts/policy.ts";
import { margin } from "../../score/deciding/pairs.ts";
import { beats, gain, showGain, showScore } from "../../score/gain.ts";
import { clip, oneLine } from "../../text/words.ts";
import { judgingOf, noiseOf } from "../judging/noise.ts";
import { feeds, isTrains } from "../purposes.ts";
import type { Evaluation, Idea, Measurement, State } from "../state.ts";
import { keepsOwnLine } from "../team/rivals.ts";

// What lanes have had measured, and what came of it.

/** A single noisy run counts as a loss when it is behind by this many times the noise. */
const BEYOND_NOISE = 3;

function judge(
  state: State,
  policy: Policy,
  { score, failure, verdict }: Measurement,
  request: Evaluation,
): Pick<Idea, "outcome" | "verdict"> {
  if (failure || score === null)
    return { outcome: "failed", verdict: `it has no score: ${clip(failure?.detail ?? "", 1000)}` };
  if (request.command !== undefined)
    return { outcome: "measured", verdict: `another command gave ${showScore(score)}: ${oneLine(request.command)}` };
  if (verdict && verdict.method !== "exact")
    return {
      outcome: verdict.improves ? "better" : verdict.outcome === "undecided" ? "undecided" : "worse",
      verdict: verdict.reason,
    };
  // A rival design has to beat today's main, however old the main that it grew from.
  const toBeat = keepsOwnLine(state, request.lane) ? state.main.score : request.base_score;
  const base = toBeat ?? state.best.get(request.lane ?? "")?.score ?? state.main.score ?? score;
  const figures = `${showScore(score)} against ${showScore(base)}, ${showGain(policy.goal, score, base)}`;
  if (judgingOf(state).oneRunDecides)
    return verdict?.improves && verdict.gain === 0
      ? { outcome: "better", verdict: verdict.reason }
      : { outcome: beats(policy, score, base) ? "better" : "worse", verdict: figures };
  const lost = margin(policy.goal, score, base) < -BEYOND_NOISE * (noiseOf(state)?.noise ?? 1);
  return { outcome: lost ? "worse" : "measured", verdict: `${figures}, in one noisy run` };
}

/** With no gate main never moves, so `patience` goes by the best that any lane has scored. */
function notePeak(state: State, policy: Policy, score: number | null): void {
  if (state.flow.gated || score === null || !beats(policy, score, state.peak ?? state.main.score ?? score)) return;
  state.peak = score;
  state.gainAt = state.elapsed;
}

function isClearlyBetter(state: State, { goal }: Policy, score: number, other: number): boolean {
  return (
    margin(goal, score, other) > (judgingOf(state).oneRunDecides ? 0 : BEYOND_NOISE * (noiseOf(state)?.noise ?? 1))
  );
}

/**
 * A loser that beats the lane's earlier losers counts as progress. `base` is used to leave out what it gained just from
 * a newer main.
 */
export function noteLoser(state: State, name: string, score: number, base: number): void {
  const [lane, { policy }] = [state.lanes.get(name), state];
  if (!lane || !policy) return;
  const [best, own] = [lane.bestLoser, { score, gain: gain(policy.goal, score, base) }];
  if (best && !(own.gain > best.gain && isClearlyBetter(state, policy, score, best.score))) return;
  Object.assign(lane, { bestLoser: own }, best && { quietTurns: 0, progressAt: state.seq });
}

/** Idle slots go on with an undecided pull request, and it then shows their latest figures. */
function updateUndecided(
  { undecided, seq }: State,
  { verdict, receipt, score }: Measurement,
  request: Evaluation,
): void {
  for (const { pr } of undecided.values()) {
    if (pr.tree !== request.work || pr.state !== "refused" || verdict?.outcome !== "undecided") continue;
    Object.assign(pr, { seq, receipt, score, reason: `it ${undecidedText(verdict.reason)}` });
  }
}

export function undecidedText(figures: string): string {
  return `is undecided, which says nothing against the idea: ${figures}. Submit it again to go on from these samples.`;
}

export function rememberIdea(state: State, measurement: Measurement, request: Evaluation | undefined): void {
  const { policy, main, ideas } = state;
  if (!policy || !request?.lane || measurement.tree === main.tree) return;
  const { lane, change, command } = request;
  if (isTrains(request)) updateUndecided(state, measurement, request);
  // The merge train's measurements belong to their pull requests.
  if (!change && isTrains(request)) return;
  const commit = change?.commit ?? measurement.commit;
  const earlier = ideas.get(commit);
  const judged = judge(state, policy, measurement, request);
  if (earlier && earlier.outcome !== "measured" && (command !== undefined || judged.outcome === "measured")) return;
  const summary = feeds(request, "leaderboard") ? state.lanes.get(lane)?.report?.summary : undefined;
  const title = change?.title ?? (summary ? oneLine(summary) : earlier?.title);
  const score = command === undefined ? measurement.score : null;
  const lost = judged.outcome === "worse" && score !== null;
  const last = ideas.get(change?.follows ?? "");
  const climbs = lost && typeof last?.score === "number" && isClearlyBetter(state, policy, score, last.score);
  if (climbs)
    judged.verdict += `, but ${showGain(policy.goal, score, last.score ?? 0)} than its own last step, ${showScore(last.score)}`;
  if (lost && state.flow.gated) noteLoser(state, lane, score, request.base_score ?? main.score ?? score);
  ideas.delete(commit);
  ideas.set(commit, {
    lane,
    commit,
    title,
    base: earlier?.base ?? request.screened ?? main.commit,
    ...judged,
    score,
    measurement,
    follows: last?.commit,
    climbsFrom: climbs ? last.commit : undefined,
  });
  notePeak(state, policy, score);
}
