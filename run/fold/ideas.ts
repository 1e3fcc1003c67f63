import type { Policy } from "../../receipts/policy.ts";
import { beats, showGain, showScore } from "../../score/gain.ts";
import { margin } from "../../score/pairs.ts";
import { clip, oneLine } from "../../text/words.ts";
import { noiseOf } from "../noise.ts";
import { feeds, isTrains } from "../purposes.ts";
import type { Evaluation, Idea, Measurement, State } from "../state.ts";

// What lanes have had measured, and what came of it.

/** One noisy run that is this many times the noise behind has lost. */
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
  const base = request.base_score ?? state.best.get(request.lane ?? "")?.score ?? state.main.score ?? score;
  const figures = `${showScore(score)} against ${showScore(base)}, ${showGain(policy.goal, score, base)}`;
  if (state.noise === "none") return { outcome: beats(policy, score, base) ? "better" : "worse", verdict: figures };
  const lost = margin(policy.goal, score, base) < -BEYOND_NOISE * (noiseOf(state)?.noise ?? 1);
  return { outcome: lost ? "worse" : "measured", verdict: `${figures}, in one noisy run` };
}

/** With no gate main never moves, so `patience` goes by the best that any lane has scored. */
function notePeak(state: State, policy: Policy, score: number | null): void {
  if (state.flow.gated || score === null || !beats(policy, score, state.peak ?? state.main.score ?? score)) return;
  state.peak = score;
  state.gainAt = state.elapsed;
}

export function rememberIdea(state: State, measurement: Measurement, request: Evaluation | undefined): void {
  const { policy, main, ideas } = state;
  if (!policy || !request?.lane || measurement.tree === main.tree) return;
  const { lane, change, command } = request;
  // The merge train's measurements belong to their pull requests.
  if (!change && isTrains(request)) return;
  const commit = change?.commit ?? measurement.commit;
  const earlier = ideas.get(commit);
  const judged = judge(state, policy, measurement, request);
  if (earlier && earlier.outcome !== "measured" && (command !== undefined || judged.outcome === "measured")) return;
  const summary = feeds(request, "leaderboard") ? state.lanes.get(lane)?.report?.summary : undefined;
  const title = change?.title ?? (summary ? oneLine(summary) : earlier?.title);
  const score = command === undefined ? measurement.score : null;
  ideas.delete(commit);
  ideas.set(commit, {
    lane,
    commit,
    title,
    base: earlier?.base ?? request.screened ?? main.commit,
    ...judged,
    score,
    measurement,
  });
  notePeak(state, policy, score);
}
