#!/usr/bin/env node
// A `cmd` agent with no model: each turn searches for a shorter round, has it measured, and submits it.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { type Distance, distancesOf, lengthOf, readRound, TOWNS } from "./towns.ts";

const { PFC_PURPOSE, PFC_LANE = "", PFC_TURN, PFC_CONTEXT = "", PFC_REPLY = "" } = process.env;

// `heat` is how many metres longer a step may make the round, at the start of a search.
const APPROACHES = [
  { title: "Uncross the north round, greedily", heat: 0 },
  { title: "Anneal the east round, gently", heat: 30 },
  { title: "Anneal the south round, from hot", heat: 150 },
];

function reply(value: object): void {
  writeFileSync(PFC_REPLY, JSON.stringify(value));
}

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8" });
}

/** Reverses random stretches of the round, and keeps each that is shorter or, while there is heat, not much longer. */
function search(start: number[], distance: Distance, steps: number, heat: number): number[] {
  const round = [...start];
  const stop = (index: number): number => round.at(index % round.length) ?? 0;
  const pick = (): number => 1 + Math.floor(Math.random() * (round.length - 1));
  for (let step = 0; step < steps; step++) {
    const [one, other] = [pick(), pick()];
    const [from, to] = [Math.min(one, other), Math.max(one, other)];
    const longer =
      distance(stop(from - 1), stop(to)) +
      distance(stop(from), stop(to + 1)) -
      distance(stop(from - 1), stop(from)) -
      distance(stop(to), stop(to + 1));
    if (longer < -heat * (1 - step / steps) * Math.log(Math.random()))
      round.splice(from, 0, ...round.splice(from, to - from + 1).reverse());
  }
  return round;
}

function plan(): void {
  const { lanes }: { lanes: string[] } = JSON.parse(readFileSync(PFC_CONTEXT, "utf8"));
  const missions = lanes.map((lane, index) => {
    const title = APPROACHES[index % APPROACHES.length]?.title;
    return {
      lane,
      mission: {
        title,
        objective: `Shorten rounds/${TOWNS[index % TOWNS.length]}.txt.`,
        success_criteria: ["The total falls."],
      },
    };
  });
  reply({ lanes: missions });
}

function turn(): void {
  const index = (Number(PFC_LANE.replace("lane-", "")) - 1) % TOWNS.length;
  const town = TOWNS[index] ?? "";
  const distance = distancesOf(town);
  const steps = 100 * 8 ** Math.min(5, Number(PFC_TURN));
  const before = readRound(town);
  const after = search(before, distance, steps, APPROACHES[index]?.heat ?? 0);
  const saved = lengthOf(before, distance) - lengthOf(after, distance);
  if (saved <= 0) {
    reply({ status: "progress", summary: `${steps} steps found nothing shorter.` });
    return;
  }

  writeFileSync(`rounds/${town}.txt`, `${after.join("\n")}\n`);
  run("git", "commit", "--quiet", "--all", "-m", `Shorten the ${town} round by ${saved} m`);
  const { score }: { score: number } = JSON.parse(run("pfc", "evaluate"));
  const hypothesis = `hypothesis=${steps} reversal steps remove crossings that the last search left.`;
  run("git", "push", "--quiet", "-o", "ready", "-o", hypothesis, "origin", `HEAD:${PFC_LANE}/search-${PFC_TURN}`);
  reply({ status: "progress", summary: `Saved ${saved} m in ${town}; my tree measures ${score} m.` });
}

if (PFC_PURPOSE === "plan") plan();
else turn();
