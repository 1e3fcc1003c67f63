import { judgingOf, noiseOf } from "../run/judging/noise.ts";
import { measurementOfMain } from "../run/lookups.ts";
import type { Measurement, State } from "../run/state.ts";
import type { Brief } from "../run/team/brief.ts";
import { tableMetrics } from "../run/views/figures/workloads.ts";
import { beats, gain } from "../score/gain.ts";
import { aggregateOf, matcherOf } from "../score/patterns.ts";
import { short } from "../text/words.ts";

// The workloads on which a tree that lost is better than main, so that lanes can carry those parts over.

const LOOKED_AT = 20;
const TREES = 3;
const WORKLOADS = 6;
const LEAST_LEAD = { exact: 0.02, noisy: 0.1 };

interface Tree {
  id: string;
  lane: string;
  title: string;
  measurement: Measurement;
}

/** The latest trees that lanes had measured or displaced, without those that a check or the owner has ruled out. */
function recentTrees({ ideas, moves, removed, receipts, prs, adoptions }: State): Tree[] {
  const barred = new Set(
    prs.flatMap(({ cause, commit }) => (cause && !["worse", "conflict", "undecided"].includes(cause) ? [commit] : [])),
  );
  const displaced = moves.flatMap(({ commit, lane, title, receipt }) => {
    const measurement = removed.get(commit)?.how === "displaced" && receipts.get(receipt);
    return measurement && lane ? [{ commit, lane, title, measurement }] : [];
  });
  return [
    ...displaced.slice(-LOOKED_AT),
    ...[...ideas.values()].filter(({ score }) => score !== null).slice(-LOOKED_AT),
  ]
    .filter(({ commit, measurement }) => !barred.has(commit) && measurement.seq > (adoptions.at(-1)?.seq ?? 0))
    .map(({ commit, lane, title = "", measurement }) => ({ id: short(commit), lane, title, measurement }));
}

export function betterPartsOf(state: State): NonNullable<Brief["better_parts"]> {
  const { policy, main, flow } = state;
  const pattern = aggregateOf(policy?.primary)?.pattern;
  if (!policy || !pattern || !flow.gated) return [];
  const counts = matcherOf(pattern);
  const ofMain = Object.entries(tableMetrics(state, measurementOfMain(state))).filter(([name]) => counts(name));
  const least = judgingOf(state).oneRunDecides
    ? LEAST_LEAD.exact
    : Math.max(LEAST_LEAD.noisy, 3 * (noiseOf(state)?.noise ?? 0));
  const found = recentTrees(state)
    .filter(({ measurement: { score } }) => score !== null && !beats(policy, score, main.score ?? score))
    .map(({ measurement, ...tree }) => {
      const own = tableMetrics(state, measurement);
      const workloads = ofMain
        .map(([name, value]) => ({ name, lead: gain(policy.goal, own[name] ?? value, value) / Math.abs(value) }))
        .filter(({ lead }) => Number.isFinite(lead) && lead >= least)
        .sort((one, other) => other.lead - one.lead);
      const total = workloads.reduce((sum, { lead }) => sum + lead, 0);
      return { ...tree, workloads: workloads.slice(0, WORKLOADS), total };
    })
    .filter(({ total }) => total > 0)
    .sort((one, other) => other.total - one.total);
  // The steps of one lane mostly share their lead, so each lane is shown once.
  return found
    .filter((tree) => found.find(({ lane }) => lane === tree.lane) === tree)
    .slice(0, TREES)
    .map(({ total: _, ...tree }) => tree);
}
