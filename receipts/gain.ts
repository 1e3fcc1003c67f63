import type { Goal, Policy } from "./policy.ts";

export type Bar = Pick<Policy, "goal" | "min_improvement">;

/** How much better `score` is than `other`; negative when it is worse. */
export function gain(goal: Goal, score: number, other: number): number {
  return goal === "min" ? other - score : score - other;
}

/** Whether `score` beats `main`, and by at least `min_improvement`. A tie does not. */
export function beats(bar: Bar, score: number, main: number): boolean {
  const amount = Number.parseFloat(bar.min_improvement);
  const needed = bar.min_improvement.endsWith("%") ? (Math.abs(main) * amount) / 100 : amount;
  const gained = gain(bar.goal, score, main);
  // The slack lets 0.3 - 0.2 count as 0.1.
  return gained > 0 && gained >= needed * (1 - 1e-9);
}

export function mean(samples: readonly number[]): number {
  // Summing differences keeps the mean of equal samples exactly equal to them.
  const [first = Number.NaN] = samples;
  return first + samples.reduce((sum, sample) => sum + (sample - first), 0) / samples.length;
}

export function agree(samples: readonly number[]): boolean {
  return samples.every((sample) => sample === samples[0]);
}

export function showScore(score: number | null | undefined): string {
  if (score === null || score === undefined) return "none";
  return String(Number.isInteger(score) ? score : Number(score.toPrecision(8)));
}

export function showGain(goal: Goal, score: number, other: number): string {
  const gained = gain(goal, score, other);
  if (gained === 0) return "no change";
  const size =
    other === 0 ? showScore(Math.abs(gained)) : `${Number(Math.abs((100 * gained) / other).toPrecision(3))}%`;
  return `${size} ${gained > 0 ? "better" : "worse"}`;
}
