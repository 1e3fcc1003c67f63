import { strictEqual } from "node:assert";
import { countPrimes } from "./primes.mjs";

const KNOWN = [
  [2, 0],
  [3, 1],
  [100, 25],
  [1000, 168],
  [10_000, 1229],
  [20_000, 2262],
];

const started = performance.now();
const counts = KNOWN.map(([limit]) => countPrimes(limit));
const took = performance.now() - started;
for (const [index, [, count]] of KNOWN.entries()) strictEqual(counts[index], count);
console.log(`time ${took.toFixed(3)} ms`);
