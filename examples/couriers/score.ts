// The evaluator: it fails unless every stop is visited, and prints the score on its last line.
import { distancesOf, lengthOf, readRound, TOWNS } from "./towns.ts";

const metres = TOWNS.reduce((sum, town) => sum + lengthOf(readRound(town), distancesOf(town)), 0);
console.log(`total ${metres} m`);
