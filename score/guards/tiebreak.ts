import { showScore } from "../gain.ts";
import { metricNamed } from "../metrics.ts";
import type { Comparison, Metrics } from "../schemas.ts";

interface Scored {
  score: number | null;
  metrics?: Metrics;
}

/** How a tree wins on the metric `tiebreak`, if it does. It must have exactly main's score, and less of that metric. */
export function tieWon(tiebreak: string | undefined, own: Scored, main: Scored): string | undefined {
  if (!tiebreak || own.score === null || own.score !== main.score) return undefined;
  const [value, rival] = [own, main].map(({ metrics }) => metricNamed(metrics, tiebreak));
  return value !== undefined && rival !== undefined && value < rival
    ? `the same score, and ${tiebreak} ${showScore(value)} against main's ${showScore(rival)}`
    : undefined;
}

export function withTiebreak(verdict: Comparison, won: string | undefined): Comparison {
  return won ? { method: "exact", improves: true, gain: 0, reason: won } : verdict;
}
