# Node runs TypeScript by itself from version 22.18.
eval: node score.ts
goal: min
paths: [rounds]
budget: { duration: 30m, cost: 10 }
