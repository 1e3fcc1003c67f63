import { median } from "../score/deciding/pairs.ts";

export type Random = () => number;

/** A small seeded generator (Lehmer's), so that every machine sees the same trials. */
export function seeded(seed: number): Random {
  const mixed = Math.imul(seed + 1, 0x9e3779b1);
  let state = ((Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 1) % 2147483646) + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

/** Makes one trial's machine. Each call is its next run's time, for work that should take 1. */
export type Machine = (random: Random) => () => number;

export function bellCurve(sd: number): Machine {
  return (random) => () => 1 + sd * normal(random);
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
  const usual = median(timings);
  return (random) => {
    let place = Math.floor(random() * timings.length);
    return () => (timings[place++ % timings.length] ?? usual) / usual;
  };
}
