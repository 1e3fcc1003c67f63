import ttest2 from "@stdlib/stats-ttest2";
import type { Sampling } from "../../score/deciding/sampling.ts";
import { type Compared, compareExactly } from "../../score/deciding/verdict.ts";
import { agree, type Bar, finite, gain, mean, showInterval } from "../../score/gain.ts";
import type { Samples } from "../../score/schemas.ts";
import { isAwaited } from "../purposes.ts";
import type { Method } from "./method.ts";

// Judging with `repeats: N`. The change and main are each run N times, in turns, and Welch's test decides.

const LEVEL = 0.01;

export const fixed: Method = {
  applies: ({ policy }) => policy?.repeats !== "auto",

  sampling(_, { repeats }, evaluation): Sampling | undefined {
    const main = evaluation.against?.commit;
    // A lane's own runs never count toward a verdict, so one will do.
    if (!main && isAwaited(evaluation)) return undefined;
    return { kind: "repeat", main, times: Math.max(main ? 2 : 1, Number(repeats)) };
  },
};

/** Welch's test: the one-sided p that the candidate is no better, and a 95% interval for its gain. */
export function welch(goal: Bar["goal"], { candidate, main }: Samples): { p: number; interval: [number, number] } {
  const gained = gain(goal, mean(candidate), mean(main));
  if (agree(candidate) && agree(main)) return { p: gained > 0 ? 0 : 1, interval: [gained, gained] };
  // The test squares its input, so scores near 1e308 or 1e-308 are first brought near 1.
  const unit = Math.max(...[...candidate, ...main].map(Math.abs));
  const scaled = (side: number[]): number[] => side.map((sample) => sample / unit);
  const [larger, smaller] = goal === "min" ? [main, candidate] : [candidate, main];
  const { pValue: p, ci } = ttest2(scaled(larger), scaled(smaller));
  const [low = Number.NaN, high = Number.NaN] = ci;
  // One side's scatter can be too small to show beside the other side's size.
  if ([p, low, high].some(Number.isNaN)) return { p: gained > 0 ? 0 : 1, interval: [gained, gained] };
  return { p: gained > 0 ? p / 2 : 1 - p / 2, interval: [finite(low * unit), finite(high * unit)] };
}

/** The verdict on a number of runs that was fixed beforehand. */
export function compareSamples(bar: Bar, samples: Samples): Compared {
  const [score, main] = [mean(samples.candidate), mean(samples.main)];
  const { p, interval } = welch(bar.goal, samples);
  const plain = compareExactly(bar, score, main);
  const noise = p >= LEVEL && interval[1] > 0 ? "within noise: " : "";
  const reason = `${noise}${plain.reason} (${showInterval(interval, main)}, ${samples.main.length} runs a side)`;
  const improves = p < LEVEL && plain.improves;
  return { score, main, verdict: { method: "welch", improves, gain: plain.gain, interval, p, reason } };
}
