import { calmNoise, RESIDUALS_KEPT, residualsOf } from "../score/noise.ts";
import { comparePairs, judgePairs } from "../score/paired.ts";
import { marginsOf } from "../score/pairs.ts";
import { joinSamples, type Sampling, sideToRun } from "../score/sampling.ts";
import type { PairPlan, Samples, Side } from "../score/schemas.ts";

export type Random = () => number;

/** A small seeded generator (Lehmer's), so that every machine sees the same trials. */
export function seeded(seed: number): Random {
  let state = ((Math.imul(seed + 1, 0x9e3779b1) >>> 1) % 2147483646) + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

/** Makes one trial's machine. Each call is its next run's time, for work that should take 1. */
export type Machine = (random: Random) => (side: Side) => number;

export function bellCurve(sd: number, candidateSd = sd): Machine {
  return (random) => (side) => 1 + (side === "main" ? sd : candidateSd) * normal(random);
}

export function drifting(sd: number, drift: number): Machine {
  return (random) => {
    const step = random() < 0.5 ? 1 + drift : 1 - drift;
    let level = 1;
    return () => {
      level *= step;
      return level * (1 + sd * normal(random));
    };
  };
}

/** Plays real timings in their order, from a random place on. */
export function recorded(timings: readonly number[]): Machine {
  return (random) => {
    let place = Math.floor(random() * timings.length);
    return () => timings[place++ % timings.length] ?? 1;
  };
}

export interface Conditions {
  machine: Machine;
  /** The runs that `decide_time` allows. */
  runs: number;
  /** The machine that the run learnt its noise on, if not the same. With "nothing", this is its first comparison. */
  learnt?: Machine | "nothing";
  /** It is one of so many cars that learn the noise together, from their first three pairs. */
  cars?: number;
}

const BAR = { goal: "min", min_improvement: "0" } as const;
const NONE: Samples = { candidate: [], main: [] };

/** One evaluation, as a worker runs it. Each run counts as a millisecond. */
function takePairs(
  run: (side: Side) => number,
  random: Random,
  given: { plan: PairPlan; earlier: Samples; fixed: boolean },
): Samples {
  const least = given.earlier.main.length === 0 ? 2 : 1;
  const sampling: Sampling = { kind: "pairs", main: "", least, most: 500, time_ms: 2 * given.plan.pairs, ...given };
  const samples: Samples = { candidate: [], main: [] };
  for (let runs = 0; ; runs++) {
    const side = sideToRun(sampling, BAR, { samples, runs, ms: runs }, random);
    if (!side) return joinSamples(given.earlier, samples);
    samples[side].push(run(side));
  }
}

function planFor({ machine, runs, learnt = machine }: Conditions, random: Random): PairPlan {
  if (learnt === "nothing") return { pairs: runs / 2 };
  const before = takePairs(learnt(random), random, { plan: { pairs: RESIDUALS_KEPT + 1 }, earlier: NONE, fixed: true });
  return { pairs: runs / 2, noise: calmNoise(residualsOf(marginsOf(BAR.goal, before))) };
}

/** The first pairs of one of the cars, and its plan once all of them have reported. */
function learnTogether(
  { runs, cars = 0 }: Conditions,
  run: (side: Side) => number,
  random: Random,
): [PairPlan, Samples] {
  const seen = Array.from({ length: cars }, () =>
    takePairs(run, random, { plan: { pairs: 3 }, earlier: NONE, fixed: true }),
  );
  const noise = calmNoise(seen.flatMap((samples) => residualsOf(marginsOf(BAR.goal, samples))));
  return [{ pairs: runs / 2, noise, first_look: 4 }, seen[0] ?? NONE];
}

export interface Rates {
  merged: number;
  /** The mean of the first submission. */
  runs: number;
  mergedInTheEnd: number;
}

/** Runs the gate's own decision code on a change whose true gain is `gain`. An undecided one is submitted again. */
export function simulate(conditions: Conditions, gain: number, trials: number, submissions = 1): Rates {
  const random = seeded(1);
  let [merged, runs, mergedInTheEnd] = [0, 0, 0];
  for (let trial = 0; trial < trials; trial++) {
    const usual = conditions.cars ? undefined : planFor(conditions, random);
    const time = conditions.machine(random);
    const run = (side: Side): number => (side === "main" ? 100 : 100 * (1 - gain)) * time(side);
    let [plan, earlier] = usual ? [usual, NONE] : learnTogether(conditions, run, random);
    for (let submitted = 1; submitted <= submissions; submitted++) {
      earlier = takePairs(run, random, { plan, earlier, fixed: false });
      const judged = judgePairs(BAR, earlier, plan);
      // The full verdict is slow to work out, and never says better unless the judgement does.
      const wins = judged === "better" && comparePairs(BAR, earlier, plan).improves;
      if (submitted === 1) [merged, runs] = [merged + Number(wins), runs + 2 * earlier.main.length];
      mergedInTheEnd += Number(wins);
      if (wins || judged === "not_better") break;
    }
  }
  return { merged: merged / trials, runs: runs / trials, mergedInTheEnd: mergedInTheEnd / trials };
}
