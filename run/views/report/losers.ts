import * as z from "zod";
import { gain } from "../../../score/gain.ts";
import { oneLine, short } from "../../../text/words.ts";
import { scoreOf } from "../../lookups.ts";
import { isUnsettled } from "../../refusal-cause.ts";
import type { Idea, PullRequest, State } from "../../state.ts";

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

function isLost({ state, cause }: PullRequest): boolean {
  return state === "refused" && !isUnsettled(cause);
}

function asLoser({ commit, lane, title, score, outcome, verdict, measurement: { seq } }: Idea): Dated {
  return { seq, id: short(commit), lane, title: title || `Commit ${short(commit)}`, score, outcome, why: verdict };
}

/** The commits that are steps of a climb: work that is behind main, and got better from one measurement to the next. */
function climbSteps({ ideas }: State): Set<string> {
  return new Set([...ideas.values()].flatMap(({ commit, climbsFrom }) => (climbsFrom ? [commit, climbsFrom] : [])));
}

/** The latest commit of each climb, with the most recent climb last. */
export function climbsOf({ ideas }: State): Loser[] {
  const all = [...ideas.values()];
  const passed = new Set(
    all.flatMap(({ climbsFrom, outcome, follows }) => climbsFrom ?? (outcome === "better" ? follows : [])),
  );
  return all
    .filter(({ climbsFrom, commit }) => climbsFrom && !passed.has(commit))
    .map(asLoser)
    .map(({ seq: _, ...climb }) => climb);
}

/** The commits that were measured, lost and never submitted, latest last. */
export function lostIdeas(state: State): Dated[] {
  const submitted = state.prs.flatMap((pr) => (pr.state === "merged" || pr.state === "refused" ? [pr.commit] : []));
  const listed = new Set([...submitted, ...climbSteps(state)]);
  return [...state.ideas.values()]
    .filter(({ outcome, commit }) => (outcome === "worse" || outcome === "failed") && !listed.has(commit))
    .map(asLoser);
}

/** The trees that came closest to main without landing, best first. */
export function bestLosers(state: State, most: number): Loser[] {
  const goal = state.policy?.goal ?? "max";
  return [...climbsOf(state), ...losersOf(state)]
    .filter(({ score, outcome }) => score !== null && outcome === "worse")
    .sort((one, other) => gain(goal, other.score ?? 0, one.score ?? 0))
    .slice(0, most);
}

/**
 * All that has lost: measured commits, refused pull requests, and the dead ends that lanes reported. The latest comes
 * last.
 */
export function losersOf(state: State): Loser[] {
  const climbing = climbSteps(state);
  const refused = state.decided
    .filter((pr) => isLost(pr) && !(pr.cause === "worse" && climbing.has(pr.commit)))
    .map(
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
      why: "the lane's own claim of a dead end, which pfc did not measure",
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
