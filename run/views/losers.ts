import * as z from "zod";
import { oneLine, short } from "../../text/words.ts";
import type { RefusalCause } from "../events.ts";
import { scoreOf } from "../lookups.ts";
import type { PullRequest, State } from "../state.ts";

/** An idea that did not work. `id` names it in `pfc history`. */
export const Loser = z.object({
  id: z.string(),
  lane: z.string(),
  title: z.string(),
  score: z.number().nullable(),
  outcome: z.string(),
  why: z.string(),
});
export type Loser = z.infer<typeof Loser>;

type Dated = Loser & { seq: number };

/** Whether a refusal says nothing against the idea. */
export function isUnsettled(cause: RefusalCause | null | undefined): boolean {
  return cause === "undecided" || cause === "unmeasured";
}

function isLost({ state, cause }: PullRequest): boolean {
  return state === "refused" && !isUnsettled(cause);
}

/** The commits that were measured, lost and never submitted, latest last. */
export function lostIdeas({ ideas, prs }: State): Dated[] {
  const submitted = new Set(
    prs.flatMap(({ state, commit }) => (state === "merged" || state === "refused" ? [commit] : [])),
  );
  return [...ideas.values()]
    .filter(({ outcome, commit }) => (outcome === "worse" || outcome === "failed") && !submitted.has(commit))
    .map(({ commit, lane, title, score, outcome, verdict, measurement: { seq } }) => ({
      seq,
      id: short(commit),
      lane,
      title: title || `Commit ${short(commit)}`,
      score,
      outcome,
      why: verdict,
    }));
}

/** Those, the refused pull requests and the dead ends that lanes reported, latest last. */
export function losersOf(state: State): Loser[] {
  const refused = state.decided.filter(isLost).map(
    (pr): Dated => ({
      seq: pr.seq,
      id: `pr-${pr.id}`,
      lane: pr.lane,
      title: pr.title,
      score: scoreOf(state, pr),
      outcome: pr.cause ?? "refused",
      why: pr.reason ?? "",
    }),
  );
  const reported = state.deadEnds.map(
    ({ seq, lane, turn, summary }): Dated => ({
      seq,
      id: `${lane}-turn-${turn}`,
      lane,
      title: summary,
      score: null,
      outcome: "no_result",
      why: "the lane reported a dead end",
    }),
  );
  return [...lostIdeas(state), ...refused, ...reported]
    .sort((one, other) => one.seq - other.seq)
    .map(({ seq: _, ...loser }) => ({ ...loser, why: oneLine(loser.why, 300) }));
}

export function losersByLane(state: State): { lane: string; ideas: Loser[] }[] {
  const lanes = new Map<string, Loser[]>([...state.lanes.keys()].map((lane) => [lane, []]));
  for (const loser of losersOf(state))
    lanes
      .set(loser.lane, lanes.get(loser.lane) ?? [])
      .get(loser.lane)
      ?.push(loser);
  return [...lanes].flatMap(([lane, ideas]) => (ideas.length > 0 ? [{ lane, ideas }] : []));
}
