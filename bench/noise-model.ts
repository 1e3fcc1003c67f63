import { compareSamples, nextSide, type Samples } from "../score/compare.ts";

export type Random = () => number;

/** A small seeded generator (Lehmer's), so that every machine sees the same trials. */
export function seeded(seed: number): Random {
  let state = ((Math.imul(seed + 1, 0x9e3779b1) >>> 1) % 2147483646) + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

/** Makes one trial's machine: each call is the relative error of its next run. */
export type Noise = (random: Random) => () => number;

export const NOISES: Record<string, Noise> = {
  "normal, 2%": (random) => () => 0.02 * normal(random),
  "2%, drifting 0.5% a run": (random) => {
    const slope = random() < 0.5 ? 0.005 : -0.005;
    let runs = 0;
    return () => slope * runs++ + 0.02 * normal(random);
  },
  "heavy-tailed (t, 3 df), 2%": (random) => () =>
    (0.02 * normal(random)) / Math.hypot(normal(random), normal(random), normal(random)),
};

export interface Rates {
  merged: number;
  runs: number;
  /** How often one run of the candidate beats one run of main. */
  mergedBySingleRun: number;
}

/** Runs the gate's own decision code on a change whose true gain is `gain`. */
export function simulate(noise: Noise, gain: number, trials: number): Rates {
  const random = seeded(1);
  const totals: Rates = { merged: 0, runs: 0, mergedBySingleRun: 0 };
  for (let trial = 0; trial < trials; trial++) {
    const error = noise(random);
    const samples: Samples = { candidate: [], main: [] };
    let verdict: ReturnType<typeof compareSamples>;
    while (!verdict) {
      const side = nextSide(samples);
      samples[side].push((side === "main" ? 100 : 100 * (1 - gain)) * (1 + error()));
      verdict = compareSamples({ goal: "min", min_improvement: "0", repeats: "auto" }, samples);
    }
    totals.merged += Number(verdict.improves);
    totals.runs += 2 * samples.main.length;
    totals.mergedBySingleRun += Number((samples.candidate[0] ?? 0) < (samples.main[0] ?? 0));
  }
  return {
    merged: totals.merged / trials,
    runs: totals.runs / trials,
    mergedBySingleRun: totals.mergedBySingleRun / trials,
  };
}
