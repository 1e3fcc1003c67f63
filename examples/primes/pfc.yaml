eval: node bench.mjs
goal: min
same: node same.mjs
paths: [primes.mjs]
min_improvement: 1%
budget:
  duration: 30m
  cost: 10
