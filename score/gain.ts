import type { Goal } from "./schemas.ts";

/** What it takes to beat a score. */
export interface Bar {
  goal: Goal;
  min_improvement: string;
}

/** JSON has no infinity, so a result that overflows is held at the largest number. */
export function finite(value: number): number {
  return Math.min(Number.MAX_VALUE, Math.max(-Number.MAX_VALUE, value));
}

/** Drops the last digits of a calculated score, which hold only floating-point error. */
export function rounded(value: number): number {
  return finite(Number(finite(value).toPrecision(12)));
}

/** How much better `score` is than `other`; negative when it is worse. */
export function gain(goal: Goal, score: number, other: number): number {
  return finite(goal === "min" ? other - score : score - other);
}

export function gainNeeded({ min_improvement }: Bar, main: number): number {
  const amount = Number.parseFloat(min_improvement);
  return min_improvement.endsWith("%") ? Math.abs(main) * (amount / 100) : amount;
}

/** Whether `score` beats `main`, and by at least `min_improvement`. A tie does not. */
export function beats(bar: Bar, score: number, main: number): boolean {
  const needed = gainNeeded(bar, main);
  const gained = gain(bar.goal, score, main);
  // The slack lets 0.3 - 0.2 count as 0.1.
  return gained > 0 && gained >= needed * (1 - 1e-9);
}

export function mean(samples: readonly number[]): number {
  // Summing differences keeps the mean of equal samples exactly equal to them.
  const [first = Number.NaN] = samples;
  const near = first + samples.reduce((sum, sample) => sum + (sample - first), 0) / samples.length;
  if (Number.isFinite(near) || samples.length === 0) return near;
  // The sum overflowed.
  return finite(samples.reduce((sum, sample) => sum + sample / samples.length, 0));
}

export function agree(samples: readonly number[]): boolean {
  return samples.every((sample) => sample === samples[0]);
}

export function showScore(score: number | null | undefined): string {
  if (score === null || score === undefined) return "none";
  return String(Number.isInteger(score) ? score : Number(score.toPrecision(8)));
}

/** The gain as a share of `other`. A gain over zero has none. */
export function shareOf(goal: Goal, score: number, other: number): number | null {
  const gained = gain(goal, score, other);
  return gained === 0 ? 0 : other === 0 ? null : finite(gained / Math.abs(other));
}

export function showShare(share: number): string {
  if (share === 0) return "no change";
  return `${Number(Math.abs(finite(100 * share)).toPrecision(3))}% ${share > 0 ? "better" : "worse"}`;
}

export function showGain(goal: Goal, score: number, other: number): string {
  const [gained, share] = [gain(goal, score, other), shareOf(goal, score, other)];
  return share === null ? `${showScore(Math.abs(gained))} ${gained > 0 ? "better" : "worse"}` : showShare(share);
}

/** The score that `score` is better than by `gained`. */
export function scoreBefore(goal: Goal, score: number, gained: number): number {
  return gained === 0 ? score : rounded(goal === "min" ? score + gained : score - gained);
}

export function percent(share: number): string {
  return `${Number(finite(100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
}

/** An interval of the gain over `other`, in the unit that `showGain` gives the gain. */
export function showInterval(interval: readonly number[], other: number): string {
  const ends = interval.map((end) =>
    other === 0 ? showScore(end) : `${Number(finite((end / Math.abs(other)) * 100).toPrecision(3))}%`,
  );
  return `95% interval ${ends.join(" to ")}`;
}
