// The evaluator: it fails unless every stop is visited, and prints the score on its last line.
// The holdout is the same program, given a file of other days.
import { readFileSync } from "node:fs";
import { drivenOn, lengthOf, RECORDED_DAY, readRound, TOWNS } from "./towns.ts";

const [file] = process.argv.slice(2);
const days = file ? readFileSync(file, "utf8").trim().split(/\s+/).map(Number) : [RECORDED_DAY];
const rounds = days.flatMap((day) => TOWNS.map((town) => lengthOf(readRound(town), drivenOn(day, town))));
console.log(`total ${Math.round(rounds.reduce((sum, metres) => sum + metres) / days.length)} m`);
