import { readFileSync } from "node:fs";

export const TOWNS = ["north", "east", "south"];
const STOPS = 120;

export type Distance = (from: number, to: number) => number;

/** Metres between a town's stops. They are scattered by a fixed sequence, so every machine has the same map. */
export function distancesOf(town: string): Distance {
  let seed = 1 + TOWNS.indexOf(town) * 7919;
  const next = (): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % 2000;
  };
  const stops = Array.from({ length: STOPS }, (): [number, number] => [next(), next()]);
  const metres = stops.flatMap(([x, y]) => stops.map(([u, v]) => Math.round(Math.hypot(x - u, y - v))));
  return (from, to) => metres[from * STOPS + to] ?? 0;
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
