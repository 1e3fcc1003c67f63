import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { guardedOf } from "../../run/judging.ts";
import { pairsAllowed } from "../../run/noise.ts";
import type { PooledRun, Queued, State } from "../../run/state.ts";
import { heldBack, testGuards } from "../../score/guard-tests.ts";
import { metricNamed, usualMetrics } from "../../score/metrics.ts";
import { comparePooled, LEAST_RUNS } from "../../score/pooled.ts";
import type { Noise } from "../../score/schemas.ts";
import { tableOf } from "../../score/table.ts";
import type { Base, Judged } from "./judged.ts";

// Under random noise, trees are measured one run at a time, on any slot, and main's runs serve every candidate.

/** However long a run takes, a tree that looks like a win gets this many for each submission. */
const LEAST_ALLOWED = 6;

/** A tree's runs, up to the first that has not finished. Taking whichever finished first could favour quick runs. */
function complete(pool: PooledRun[] = []): PooledRun[] {
  const missing = pool.findIndex((run) => !run);
  return missing < 0 ? pool : pool.slice(0, missing);
}

export type RunWanted = NonNullable<EvaluationRequest["run"]>;

/**
 * The verdict on `tree` so far. If more runs could change it, also the runs that it needs, and optional ones for a free
 * slot.
 */
export function pooledStanding(
  state: State,
  policy: Policy,
  noise: Noise,
  queued: Queued,
  tree: string,
  base: Base,
): { judged?: Judged; needed: RunWanted[]; spare: RunWanted[] } {
  const [own, others] = [complete(state.pools.candidate.get(tree)), complete(state.pools.main.get(base.tree))];
  const [mine, mains] = [
    { as: "candidate", number: own.length },
    { as: "main", number: others.length },
  ] as const;
  const after = ({ as, number }: RunWanted): RunWanted => ({ as, number: number + 1 });
  const last = state.receipts.get(own.at(-1)?.receipt ?? "");
  if (!last || others.length === 0) {
    const needed = [...(last ? [] : [mine]), ...(others.length < LEAST_RUNS ? [mains] : [])];
    return {
      needed,
      spare: [...(others.length === 0 ? [after(mains)] : []), { as: "candidate", number: Math.max(1, own.length) }],
    };
  }
  const samples = { candidate: own.map(({ score }) => score), main: others.map(({ score }) => score) };
  const attempt = 1 + Math.max(0, state.attempts.get(queued.pr.tree)?.indexOf(tree) ?? 0);
  const allowed = Math.max(LEAST_ALLOWED, pairsAllowed(state));
  const compared = comparePooled(policy, samples, { pairs: allowed, noise, attempt });
  const { score } = compared;
  const columns = state.columns.at(-1);
  const rows = (runs: PooledRun[]): number[][] =>
    runs.map((run) => columns?.names.map((name) => metricNamed(run.metrics, name) ?? 0) ?? []);
  const guard_tests = testGuards(policy, columns, tableOf(rows(own), rows(others).slice(0, own.length)));
  const verdict = heldBack(compared.verdict, guard_tests);
  const judgement = verdict === compared.verdict ? compared.judged : undefined;
  const metrics = usualMetrics(own.map((run) => run.metrics));
  const main_metrics = guardedOf(state, usualMetrics(others.map((run) => run.metrics)));
  const measurement = {
    ...last,
    score,
    metrics,
    main_metrics,
    guard_tests,
    samples: samples.candidate,
    main_samples: samples.main,
    against: base.tree,
  };
  const judged: Judged = {
    is: "judged",
    measurement,
    verdict,
    pooled: [...new Set([...own, ...others].map(({ receipt }) => receipt))],
  };
  const taken = own.filter(({ seq }) => seq > queued.seq).length;
  // A tree that was given up gets one more run each time that it is asked for.
  const open = verdict.outcome === "undecided" && (taken === 0 || (judgement === undefined && taken < allowed));
  if (!open) return { judged, needed: [], spare: [] };
  return others.length < own.length
    ? { judged, needed: [mains], spare: [mine] }
    : { judged, needed: [mine], spare: others.length === own.length ? [mains] : [] };
}
