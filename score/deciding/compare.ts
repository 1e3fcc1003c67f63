import ttest2 from "@stdlib/stats-ttest2";
import { agree, type Bar, beats, finite, gain, mean, showGain, showInterval, showScore } from "../gain.ts";
import type { Comparison, Samples } from "../schemas.ts";

const LEVEL = 0.01;

/** Welch's test: the one-sided p that the candidate is no better, and a 95% interval for its gain. */
export function welch(goal: Bar["goal"], { candidate, main }: Samples): { p: number; interval: [number, number] } {
  const gained = gain(goal, mean(candidate), mean(main));
  if (agree(candidate) && agree(main)) return { p: gained > 0 ? 0 : 1, interval: [gained, gained] };
  // The test squares its input, so scores near 1e308 or 1e-308 are first brought near 1.
  const unit = Math.max(...[...candidate, ...main].map(Math.abs));
  const scaled = (side: number[]): number[] => side.map((sample) => sample / unit);
  const [larger, smaller] = goal === "min" ? [main, candidate] : [candidate, main];
  const { pValue, ci } = ttest2(scaled(larger), scaled(smaller));
  const [low = Number.NaN, high = Number.NaN] = ci;
  // One side's scatter can be too small to show beside the other side's size.
  if ([pValue, low, high].some(Number.isNaN)) return { p: gained > 0 ? 0 : 1, interval: [gained, gained] };
  return { p: gained > 0 ? pValue / 2 : 1 - pValue / 2, interval: [finite(low * unit), finite(high * unit)] };
}

/** Compares two scores that carry no noise. */
export function compareExactly(bar: Bar, score: number, main: number): Comparison {
  const improves = beats(bar, score, main);
  const gained = gain(bar.goal, score, main);
  const numbers = `${showScore(score)} against main's ${showScore(main)}, ${showGain(bar.goal, score, main)}`;
  const tooSmall = gained > 0 && !improves ? `, short of min_improvement ${bar.min_improvement}` : "";
  return { method: "exact", improves, gain: gained, reason: numbers + tooSmall };
}

/** The verdict on a number of interleaved runs that `repeats` fixed beforehand. */
export function compareSamples(bar: Bar, samples: Samples): Comparison {
  const { candidate, main } = samples;
  const { p, interval } = welch(bar.goal, samples);
  const plain = compareExactly(bar, mean(candidate), mean(main));
  const noise = p >= LEVEL && interval[1] > 0 ? "within noise: " : "";
  return {
    method: "welch",
    improves: p < LEVEL && plain.improves,
    gain: plain.gain,
    interval,
    p,
    reason: `${noise}${plain.reason} (${showInterval(interval, mean(main))}, ${main.length} runs a side)`,
  };
}
