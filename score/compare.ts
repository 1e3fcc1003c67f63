import ttest2 from "@stdlib/stats-ttest2";
import { agree, type Bar, beats, finite, gain, mean, showGain, showScore } from "./gain.ts";
import type { Comparison, Side } from "./schemas.ts";

export type Samples = Record<Side, number[]>;
export type Rules = Bar & { repeats: "auto" | number };

/** At `pairs` samples a side, the candidate wins if p is under `win`, and loses if it is over `giveUp`. */
interface Look {
  pairs: number;
  win: number;
  giveUp: number;
}

// The `win` levels add up to about 1%: the chance that a change that does nothing gets through.
const LOOKS: Look[] = [
  { pairs: 3, win: 0.003, giveUp: 0.5 },
  { pairs: 5, win: 0.004, giveUp: 0.3 },
  { pairs: 8, win: 0.004, giveUp: 0.1 },
  { pairs: 12, win: 0.004, giveUp: 0 },
];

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

/** The verdict on interleaved samples, or undefined while more are needed. */
export function compareSamples(rules: Rules, samples: Samples): Comparison | undefined {
  const { candidate, main } = samples;
  const looks = rules.repeats === "auto" ? LOOKS : [{ pairs: Math.max(2, rules.repeats), win: 0.01, giveUp: 0 }];
  const look = looks.find(({ pairs }) => pairs === candidate.length && pairs === main.length);
  if (!look) return undefined;
  const { p, interval } = welch(rules.goal, samples);
  const plain = compareExactly(rules, mean(candidate), mean(main));
  const last = look === looks.at(-1);
  // A coarse clock can give three equal readings by luck.
  if (!last && look === looks[0] && p === 0) return undefined;
  const significant = p < look.win;
  if (!significant && !last && p <= look.giveUp) return undefined;
  const range = interval.map((end) => Number(end.toPrecision(3))).join(" to ");
  const noise = !significant && interval[1] > 0 ? "within noise: " : "";
  return {
    method: "welch",
    improves: significant && plain.improves,
    gain: plain.gain,
    interval,
    p,
    reason: `${noise}${plain.reason} (95% interval of the gain ${range}, ${look.pairs} runs a side)`,
  };
}

/** Sides go candidate, main, main, candidate, so that a steady drift favours neither. */
export function nextSide({ candidate, main }: Samples): Side {
  return (candidate.length + main.length + 1) % 4 < 2 ? "candidate" : "main";
}
