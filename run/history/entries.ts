import { sealsEvaluator } from "../../receipts/policy.ts";
import { directionOf } from "../../score/direction.ts";
import { parseGuard } from "../../score/guards/guards.ts";
import { matcherOf } from "../../score/patterns.ts";
import { clip, oneLine, tail } from "../../text/words.ts";
import type { EventOf, Stamp } from "../events.ts";
import { OWNER, PFC } from "../fold/shared.ts";
import { measurementOf, outputOf, scoreOf } from "../lookups.ts";
import type { Idea, Measurement, Move, PullRequest, State } from "../state.ts";
import type { Report } from "../team/replies.ts";
import { tableMetrics } from "../views/figures/workloads.ts";
import type { Dated } from "./index-file.ts";
import type { HistoryEntry, Indexed } from "./schema.ts";

// The history's entries, from the state and the events. They take nothing that is kept for the owner alone.

const OUTCOME_OF_REMOVAL = { reverted: "reverted", displaced: "displaced", discarded: "reverted" };

/** Longer than elsewhere, since two of a night's many commits must not share it. */
function idOf(commit: string): string {
  return commit.slice(0, 10);
}

function present(details: Record<string, string | string[] | undefined>): HistoryEntry["details"] {
  const texts = Object.entries(details).map(([heading, text]) => [heading, [text ?? []].flat().join("\n")]);
  return Object.fromEntries(texts.filter(([, text]) => text));
}

function endOf(state: State, measurement: Measurement | undefined): string {
  return tail(outputOf(state, measurement) ?? "");
}

function removalOf({ removed }: State, commit: string): { outcome?: string; Reverted?: string } {
  const removal = removed.get(commit);
  return {
    outcome: removal && OUTCOME_OF_REMOVAL[removal.how],
    Reverted: removal?.how === "reverted" ? removal.reason : undefined,
  };
}

function pullEntry(state: State, pr: PullRequest): Dated {
  const { id, lane, at, title, hypothesis, commit, base, cause, reason, landed = "" } = pr;
  const measurement = state.receipts.get(pr.receipt ?? "") ?? measurementOf(state, pr);
  const { outcome = cause ?? pr.state, Reverted } = removalOf(state, landed);
  return {
    seq: measurement?.seq ?? pr.seq,
    id: `pr-${id}`,
    kind: "pr",
    lane,
    at,
    outcome,
    title,
    score: scoreOf(state, pr),
    verdict: clip(reason ?? "", 1500),
    metrics: measurement?.metrics ?? {},
    table: () => tableMetrics(state, measurement),
    files: [],
    details: present({ State: pr.state, Hypothesis: hypothesis, Reverted, Output: endOf(state, measurement) }),
    commit,
    base,
  };
}

function ideaEntry(
  state: State,
  { lane, commit, title = "", base, outcome, verdict, score, measurement }: Idea,
): Dated {
  const { seq, at, metrics = {} } = measurement;
  return {
    seq,
    id: idOf(commit),
    kind: "commit",
    lane,
    at,
    outcome,
    title,
    score,
    verdict,
    metrics,
    table: () => tableMetrics(state, measurement),
    files: [],
    details: present({ Output: endOf(state, measurement) }),
    commit,
    base,
  };
}

/** A step of main that no pull request made: a direct push, an adoption or a revert. */
function stepEntry(
  state: State,
  { seq, at, commit, lane, how, title, score, verdict, receipt, owner, metrics = {} }: Move,
): Dated {
  const { outcome = how === "adoption" ? "adopted" : "merged", Reverted } = removalOf(state, commit);
  return {
    seq,
    id: idOf(commit),
    kind: "commit",
    lane: lane ?? (owner?.reverts?.by_pfc ? PFC : OWNER),
    at,
    outcome,
    title,
    score,
    verdict: owner?.reverts?.by_pfc ? `A mended version may land. ${owner.reverts.reason}` : (verdict?.reason ?? ""),
    table: () => tableMetrics(state, state.receipts.get(receipt)),
    metrics,
    files: [],
    details: present({ Reverted }),
    commit,
    base: `${commit}^`,
  };
}

function baselineEntry({ seq, at, commit, score, metrics = {} }: Measurement): Dated {
  return {
    seq,
    id: "baseline",
    kind: "commit",
    lane: OWNER,
    at,
    outcome: "baseline",
    title: "The baseline",
    score,
    verdict: "",
    metrics,
    files: [],
    details: {},
    commit,
    base: null,
  };
}

function artifactEntry({ seq, at, id, lane, name, about = "" }: EventOf<"artifact_stored">): Dated {
  return {
    ...{ seq, at, lane, id: `artifact-${idOf(id)}`, kind: "artifact", outcome: "shared", score: null, metrics: {} },
    ...{ title: oneLine(`${name}: ${about}`), files: [name], commit: null, base: null, details: { About: about } },
    verdict: `To fetch it: pfc artifact get ${id}`,
  };
}

/** A turn's report. Until that comes, its latest checkpoint stands in. */
export function reportEntry({ seq, at, lane }: Stamp & { lane: string }, turn: number, whole: Report): Dated {
  const { summary, changes, evidence, risks, next_step, share, status, deliverable } = whole;
  const details = present({
    Summary: summary.length > 200 || summary.includes("\n") ? summary : undefined,
    Changes: changes,
    Evidence: evidence,
    Risks: risks,
    "Next step": next_step,
    Shared: share,
    Deliverable: deliverable && `${deliverable.title}. ${deliverable.integration_notes}`,
  });
  return {
    seq,
    id: `${lane}-turn-${turn}`,
    kind: "report",
    lane,
    at,
    outcome: status,
    title: oneLine(summary),
    score: null,
    verdict: "",
    metrics: {},
    files: [],
    details: Object.fromEntries(Object.entries(details).map(([heading, text]) => [heading, clip(text, 8000)])),
    commit: null,
    base: null,
  };
}

/** The entries for commits and pull requests that have changed since the event `after`. */
export function entriesSince(state: State, after: number): Dated[] {
  const {
    moves,
    prs,
    ideas,
    baseline: { measurement },
  } = state;
  const removals = moves.some(({ seq, displaced, owner }) => seq > after && (displaced.length > 0 || owner));
  const fresh = [...ideas.values()].filter((idea) => idea.measurement.seq > after);
  const measured = new Set(fresh.map(({ commit }) => commit));
  return [
    ...(measurement && measurement.seq > after
      ? [{ ...baselineEntry(measurement), table: () => tableMetrics(state, measurement) }]
      : []),
    ...fresh.map((idea) => ideaEntry(state, idea)),
    ...[...state.artifacts.values()].filter(({ seq, about }) => seq > after && about).map(artifactEntry),
    ...prs
      .filter(({ seq, landed, commit }) => seq > after || (removals && landed) || measured.has(commit))
      .map((pr) => pullEntry(state, pr)),
    ...moves.filter(({ seq, pr }) => !pr && (seq > after || removals)).map((move) => stepEntry(state, move)),
  ];
}

/** Which way each metric of `entries` is better: by the goal, by a guard, or by its name. */
export function metricGoals({ policy, columns }: State, entries: Dated[]): Indexed["metrics"] {
  if (!policy) return [];
  const guards = (policy.guards ?? []).flatMap((text) => parseGuard(text) ?? []);
  const workloads = entries.some(({ table }) => table) && !sealsEvaluator(policy) ? (columns.at(-1)?.names ?? []) : [];
  const names = new Set([...entries.flatMap(({ metrics }) => Object.keys(metrics)), ...workloads]);
  const others = [...names]
    .filter((name) => name !== policy.primary && name !== "score" && name !== "step")
    .map((name): Indexed["metrics"][number] => {
      if (name === policy.tiebreak) return [name, "min"];
      const relation = guards.find(({ metric }) => matcherOf(metric)(name))?.relation[0];
      return [name, relation === "<" ? "min" : relation === ">" ? "max" : (directionOf(name)?.goal ?? null)];
    });
  return [["score", policy.goal], ...others];
}
