import { countPrimes } from "./primes.mjs";

// pfc runs this on the baseline and on each change, with one fresh seed. The two must print the same.
const seed = Number(process.env.PFC_SEED ?? 0);
for (const limit of [-1, 0, 1, 2, 2.5, 3, 49, 50, seed % 97, seed % 1009, seed % 10_007])
  console.log(limit, countPrimes(limit));
