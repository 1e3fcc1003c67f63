import { Night } from "../test/support/night.ts";
import type { Random } from "./noise-model.ts";

// Whole nights of the real planner and decision code, on a queue that is never empty.

export interface Mix {
  /** Options for the night. */
  night: object;
  /** The shares of wins and of no-ops, and the range of a win's gain. The rest lose 1 to 10%. */
  wins: number;
  noOps: number;
  gains: [number, number];
  /** How much noisier than main a no-op is. */
  noisier?: number;
}

export const TIMINGS: Mix = { night: { noise: 0.02 }, wins: 0.2, noOps: 0.4, gains: [0.02, 0.08] };
export const TRAININGS: Mix = {
  night: { noise: 0.003, random: true, decide_time: "4s" },
  wins: 0.15,
  noOps: 0.25,
  gains: [0.01, 0.03],
};

export function gainIn({ wins, noOps, gains: [least, most] }: Mix, random: Random): number {
  const kind = random();
  return kind < wins ? least + (most - least) * random() : kind < wins + noOps ? 0 : -0.01 - 0.09 * random();
}

export interface Rates {
  runs: number;
  landed: number;
  merged: number;
}

function ratesOf(runs: number, decided: { gain: number; state: string }[]): Rates {
  const share = (some: typeof decided) => some.filter(({ state }) => state === "merged").length / some.length;
  return {
    runs: runs / decided.length,
    landed: share(decided.filter(({ gain }) => gain > 0)),
    merged: share(decided.filter(({ gain }) => gain === 0)),
  };
}

/** Three lanes each submit again as soon as they are answered. The baseline's runs count too, and no idle slot helps. */
export function playNights(mix: Mix, nights: number, proposals = 60): Rates {
  const decided = [];
  let runs = 0;
  for (let seed = 0; seed < nights; seed++) {
    const night = new Night({ seed, ...mix.night });
    const { state } = night;
    const gains = [];
    while (state.decided.length < proposals) {
      for (const lane of ["lane-1", "lane-2", "lane-3"].filter((name) => !state.ready.has(name))) {
        const gain = gainIn(mix, night.random);
        night.submit(
          { name: `${gains.push(gain)}`, cost: 0, factor: 1 - gain, noisier: gain === 0 ? mix.noisier : 1 },
          { lane },
        );
      }
      night.until(() => state.ready.size < 3);
    }
    decided.push(...state.decided.map((pr) => ({ gain: gains[pr.id - 1], state: pr.state })));
    runs += [...night.receipts.values()]
      .flatMap(({ reuses, executions }) => (reuses ? [] : executions))
      .filter(({ stage }) => stage === "eval").length;
  }
  return ratesOf(runs, decided);
}

/** One proposal a night. Idle slots go on with it, while `moves` large wins keep moving main. */
export function playAlone(options: object, gain: number, nights: number, moves = 0): Rates {
  const decided = [];
  let runs = 0;
  for (let seed = 0; seed < nights; seed++) {
    const night = new Night({ seed, ...options });
    const pr = night.submit({ name: "change", cost: 0, factor: 1 - gain });
    runs += night.until(() => pr.state !== "ready").runs;
    for (let move = 0; move < moves; move++) {
      night.finish(night.now + 100_000).submit({ name: `win-${move}`, cost: 0, factor: 0.8 });
      night.until(() => night.state.ready.size === 0);
    }
    night.finish();
    decided.push({ gain, state: pr.state });
  }
  return ratesOf(runs, decided);
}
