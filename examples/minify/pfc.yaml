eval: node size.mjs
goal: min
check: node check.mjs
paths: [minify.mjs]
budget:
  duration: 30m
  cost: 10
