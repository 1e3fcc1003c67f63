import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { mean } from "../gain.ts";
import type { Noise } from "../schemas.ts";
import { median } from "./pairs.ts";

// What a run learns of its evaluator's noise.

/** How many of the latest residuals are kept, and how many it takes to judge their shape. */
export const RESIDUALS_KEPT = 100;
export const RESIDUALS_NEEDED = 12;

/**
 * How far each margin lies from the mean of those before it, scaled to have the margins' own deviation. A true gain
 * cancels out, leaving noise.
 */
export function residualsOf(margins: readonly number[]): number[] {
  return margins
    .slice(1)
    .map((value, index) => (value - mean(margins.slice(0, index + 1))) * Math.sqrt((index + 1) / (index + 2)));
}

export function rootMeanSquare(values: readonly number[]): number {
  return Math.hypot(...values) / Math.sqrt(values.length);
}

/** The standard deviation of `values`. One value has none. */
export function scatter(values: readonly number[]): number {
  return values.length > 1 ? rootMeanSquare(residualsOf(values)) : 0;
}

const criticals = new Map<string, number>();

/** The t that chance exceeds with the probability `p`. It is slow to work out, and asked for after every run. */
export function criticalT(p: number, df: number): number {
  const key = `${p} ${df}`;
  const value = criticals.get(key) ?? tQuantile(1 - p, df);
  criticals.set(key, value);
  return value;
}

/** A pair's usual error, as a share of the score. */
export function usualNoise(residuals: readonly number[]): number {
  return 1.4826 * median(residuals.map(Math.abs)) || rootMeanSquare(residuals);
}

/** The noise, if it is known well enough and is close to a bell curve. Timings that jump between speeds are not. */
export function calmNoise(residuals: readonly number[]): Noise | undefined {
  if (residuals.length < RESIDUALS_NEEDED) return undefined;
  const sd = rootMeanSquare(residuals);
  // For a bell curve this ratio is 0.8, and heavy tails lower it.
  const shape = mean(residuals.map(Math.abs)) / sd;
  const calm = sd > 0 && sd < 0.06 && shape > 0.8 - 0.55 / Math.sqrt(residuals.length);
  return calm ? { sd, df: residuals.length } : undefined;
}

/** About the least gain that `pairs` pairs show nine times in ten, as a share of the score. */
export function leastGain(noise: number, pairs: number): number {
  return (4.5 * noise) / Math.sqrt(pairs);
}
