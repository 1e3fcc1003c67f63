import { criticalT, rootMeanSquare, scatter } from "../../score/deciding/noise.ts";
import { margin } from "../../score/deciding/pairs.ts";
import { barOf, type Evidence, isGross, judge, verdictOf } from "../../score/deciding/verdict.ts";
import { type Bar, finite, gain, mean } from "../../score/gain.ts";
import { heldBack, testGuards } from "../../score/guards/guard-tests.ts";
import { patternGuards } from "../../score/guards/guards.ts";
import { tableOf } from "../../score/guards/table.ts";
import { metricNamed, usualMetrics } from "../../score/metrics.ts";
import type { Comparison, Noise, PairPlan, Samples, Side } from "../../score/schemas.ts";
import { count } from "../../text/words.ts";
import type { EvaluationRequest } from "../events.ts";
import { hasChanged } from "../judging/context.ts";
import { guardedOf } from "../judging/metrics.ts";
import { isRandom, pairsAllowed, residualsOn } from "../judging/noise.ts";
import type { PooledRun } from "../state.ts";
import type { Method, Standing } from "./method.ts";
import { paired } from "./paired.ts";

// Judging a score that only the seed moves. Runs from any time and any slot compare, so a tree is run once at a time,
// and main's runs serve every candidate. A t-test on the two means decides, with the noise that the run has learnt.

/** Runs that each side needs before a win. */
const LEAST_RUNS = 2;
/** However long a run takes, a tree that looks like a win gets this many for each submission. */
const LEAST_ALLOWED = 6;
/** With more noise than this, as when scores lie around zero, pairs are used, which assume less. */
const MOST_NOISE = 0.2;

/** The verdict, and whether more runs are unlikely to change it. */
function compare(
  bar: Bar,
  samples: Samples,
  plan: PairPlan & { noise: Noise },
): { verdict: Comparison; over: boolean } {
  const { goal } = bar;
  const { sd, df } = plan.noise;
  const [score, main] = [mean(samples.candidate), mean(samples.main)];
  // Of one side's mean. That side's own scatter counts if it is larger than the run's usual noise.
  const variance = (runs: number[]): number =>
    Math.max(sd / Math.SQRT2, scatter(runs.map((one) => margin(goal, one, main)))) ** 2 / runs.length;
  const at = margin(goal, score, main);
  const error = Math.sqrt(variance(samples.candidate) + variance(samples.main));
  const enough = Math.min(samples.candidate.length, samples.main.length) >= LEAST_RUNS;
  const evidence: Evidence = {
    showsAbove: (level, { p }) => enough && at - criticalT(p, df) * error > level,
    showsBelow: (level, { p }) => at + criticalT(p, df) * error < level,
    noise: sd,
  };
  const judged = isGross(at, sd) ? "not_better" : judge(barOf(bar, main), plan, evidence);
  const [gained, half] = [gain(goal, score, main), finite(criticalT(0.025, df) * error * Math.abs(main))];
  const runs = `${count(samples.candidate.length, "run")} against ${samples.main.length} of main`;
  const told = verdictOf(bar, judged, { score, main, interval: [finite(gained - half), finite(gained + half)], runs });
  return { verdict: { method: "welch", plan, ...told }, over: judged !== undefined };
}

/** A tree's runs, up to the first that has not finished. Taking whichever finished first could favour quick runs. */
function complete(pool: PooledRun[] = []): PooledRun[] {
  const missing = pool.findIndex((run) => !run);
  return missing < 0 ? pool : pool.slice(0, missing);
}

export const pooled: Method = {
  applies(state): boolean {
    const { policy, noise } = state;
    // Each of these needs main to be run beside the candidate.
    if (hasChanged(state) || policy?.setup_incremental || patternGuards(policy?.guards).length > 0) return false;
    const sd = rootMeanSquare(residualsOn(state));
    return noise === "noisy" && isRandom(state) && sd > 0 && sd < MOST_NOISE;
  },

  sampling: paired.sampling,

  assess({ state, policy, queued, tree, base }): Standing {
    const [own, others] = [complete(state.pools.candidate.get(tree)), complete(state.pools.main.get(base.tree))];
    const runOf = (as: Side, number: number): Partial<EvaluationRequest> => ({
      run: { as, number },
      ...(as === "main" && { commit: base.commit, tree: base.tree, screened: undefined }),
    });
    const [mine, mains] = [runOf("candidate", own.length), runOf("main", others.length)];
    const last = state.receipts.get(own.at(-1)?.receipt ?? "");
    if (!last || others.length === 0) {
      const requests = [...(last ? [] : [mine]), ...(others.length < LEAST_RUNS ? [mains] : [])];
      const spare = [...(others.length === 0 ? [runOf("main", 1)] : []), runOf("candidate", Math.max(1, own.length))];
      return { is: "wanted", requests, spare };
    }

    const [samples = [], main_samples = []] = [own, others].map((runs) => runs.map(({ score }) => score));
    const residuals = residualsOn(state);
    const plan = {
      pairs: Math.max(LEAST_ALLOWED, pairsAllowed(state)),
      noise: { sd: rootMeanSquare(residuals), df: residuals.length },
      attempt: 1 + Math.max(0, state.attempts.get(queued.pr.tree)?.indexOf(tree) ?? 0),
    };
    const scored = compare(policy, { candidate: samples, main: main_samples }, plan);
    const columns = state.columns.at(-1);
    const rows = (runs: PooledRun[]): number[][] =>
      runs.slice(0, own.length).map((run) => columns?.names.map((name) => metricNamed(run.metrics, name) ?? 0) ?? []);
    const guard_tests = testGuards(policy, columns, tableOf(rows(own), rows(others)));
    const verdict = heldBack(scored.verdict, guard_tests);

    // A tree that was left undecided gets one more run each time that it is asked for.
    const taken = own.filter(({ seq }) => seq > queued.seq).length;
    const over = taken > 0 && ((scored.over && verdict === scored.verdict) || taken >= plan.pairs);
    if (verdict.outcome === "undecided" && !over)
      return others.length < own.length
        ? { is: "wanted", requests: [mains], spare: [mine] }
        : { is: "wanted", requests: [mine], spare: others.length === own.length ? [mains] : [] };
    const metrics = usualMetrics(own.map((run) => run.metrics));
    const main_metrics = guardedOf(state, usualMetrics(others.map((run) => run.metrics)));
    const measured = { score: mean(samples), samples, main_samples, metrics, main_metrics, guard_tests };
    const receipts = [...new Set([...own, ...others].map(({ receipt }) => receipt))];
    return { is: "judged", measurement: { ...last, ...measured, against: base.tree }, verdict, pooled: receipts };
  },
};
