import { finite, gain, mean } from "../gain.ts";
import type { Goal, Samples } from "../schemas.ts";

// Runs come in pairs, one of each tree, side by side in time and in random order. Whatever the machine does, a change
// that does nothing is then as likely to win a pair by some margin as to lose it by that margin.

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}

/** The gain of `score` over `other`, as a share of their mean size. It lies between -2 and 2, however wild they are. */
export function margin(goal: Goal, score: number, other: number): number {
  const size = Math.abs(score) / 2 + Math.abs(other) / 2;
  return size === 0 ? 0 : gain(goal, score / size, other / size);
}

/** The candidate's margin in each pair. */
export function marginsOf(goal: Goal, { candidate, main }: Samples): number[] {
  return main.slice(0, candidate.length).map((other, index) => margin(goal, candidate[index] ?? other, other));
}

export function joinSamples(earlier: Samples, later: Samples): Samples {
  return { candidate: [...earlier.candidate, ...later.candidate], main: [...earlier.main, ...later.main] };
}

/** The score that has this margin over `other`, where both have the same sign. */
export function scoreAt(goal: Goal, other: number, share: number): number {
  const half = (Math.min(1.999999, Math.max(-1.999999, share)) / 2) * (goal === "min" ? -1 : 1) * Math.sign(other);
  return finite(other * ((1 + half) / (1 - half)));
}

/** A standard deviation that outliers do not move. */
export function spread(values: readonly number[]): number {
  const middle = median(values);
  return 1.4826 * median(values.map((value) => Math.abs(value - middle)));
}

/** The Hodges-Lehmann centre of `values`, with the 95% interval of Wilcoxon's signed-rank test. Under six, their range. */
export function centre(values: readonly number[]): { at: number; interval: [number, number] } {
  const amount = values.length;
  const halves = Float64Array.from(
    values.flatMap((one, index) => values.slice(index).map((other) => one / 2 + other / 2)),
  ).sort();
  const reach = 1.96 * Math.sqrt((amount * (amount + 1) * (2 * amount + 1)) / 24);
  const skip = Math.max(0, Math.floor(halves.length / 2 - reach - 0.5));
  const at = (index: number): number => halves.at(index) ?? 0;
  return {
    at: at(Math.floor((halves.length - 1) / 2)) / 2 + at(Math.floor(halves.length / 2)) / 2,
    interval: [at(skip), at(-1 - skip)],
  };
}
