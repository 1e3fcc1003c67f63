import { readFileSync } from "node:fs";

export const TOWNS = ["north", "east", "south"];
const STOPS = 120;

export type Distance = (from: number, to: number) => number;

/** A fixed sequence of numbers from 0 up to 1, so that every machine has the same map and the same run. */
export function sequence(start: number): () => number {
  let seed = start;
  return () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
}

/** Metres between a town's stops, as the map has them. */
export function distancesOf(town: string): Distance {
  const random = sequence(1 + TOWNS.indexOf(town) * 7919);
  const next = (): number => 2000 * random();
  const stops = Array.from({ length: STOPS }, (): [number, number] => [next(), next()]);
  const metres = stops.flatMap(([x, y]) => stops.map(([u, v]) => Math.round(Math.hypot(x - u, y - v))));
  return (from, to) => metres[from * STOPS + to] ?? 0;
}

/** The day that the evaluator replays. Lanes can see it, and so can fit it. */
export const RECORDED_DAY = 1;

/** Metres as they were driven on one day, with that day's detours and short cuts. */
export function drivenOn(day: number, town: string): Distance {
  const [onMap, random] = [distancesOf(town), sequence(day * 104_729 + TOWNS.indexOf(town))];
  const luck = Array.from({ length: STOPS * STOPS }, () => 0.5 + random());
  return (from, to) => Math.round(onMap(from, to) * (luck[Math.min(from, to) * STOPS + Math.max(from, to)] ?? 1));
}

export function readRound(town: string): number[] {
  const round = readFileSync(`rounds/${town}.txt`, "utf8").trim().split(/\s+/).map(Number);
  const complete =
    round.length === STOPS && round.toSorted((one, other) => one - other).every((stop, index) => stop === index);
  if (!complete) throw new Error(`rounds/${town}.txt must list each stop from 0 to ${STOPS - 1} once`);
  return round;
}

export function lengthOf(round: number[], distance: Distance): number {
  return round.reduce((sum, stop, index) => sum + distance(round.at(index - 1) ?? 0, stop), 0);
}
