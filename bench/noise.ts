import { readFileSync } from "node:fs";
import * as z from "zod";
import { bellCurve, type Conditions, drifting, recorded, simulate } from "./noise-model.ts";

// Usage: npm run bench:noise [-- TIMINGS.json]

const Timings = z.object({ own_core: z.array(z.number()), shared_cores: z.array(z.number()) });
const timings = Timings.parse(
  JSON.parse(readFileSync(process.argv[2] ?? new URL("data/timings.json", import.meta.url), "utf8")),
);

/** Short comparisons are cheap, so they get more trials. */
const trialsFor = ({ runs }: Conditions): number => (runs < 30 ? 30_000 : 3_000);
const ROWS: [string, number, Conditions][] = [
  ["Recorded, `own_core`", 0.05, { machine: recorded(timings.own_core), runs: 300 }],
  ["Recorded, `shared_cores`", 0.1, { machine: recorded(timings.shared_cores), runs: 300 }],
  ["Normal, 2%, once the noise is learnt", 0.05, { machine: bellCurve(0.02), runs: 300 }],
  ["The same, drifting 0.5% a run", 0.05, { machine: drifting(0.02, 0.005), runs: 300 }],
  ["Seeds, 1.4%, with time for 6 runs", 0.05, { machine: bellCurve(0.014), runs: 6 }],
  ["Normal, 2%, in a run's first comparison", 0.05, { machine: bellCurve(0.02), learnt: "nothing", runs: 300 }],
  ["The same, as one of 8 cars that share it", 0.05, { machine: bellCurve(0.02), cars: 8, runs: 300 }],
  [
    "A candidate twice as noisy as main's 2%",
    0.05,
    { machine: bellCurve(0.02, 0.04), learnt: bellCurve(0.02), runs: 300 },
  ],
];

const percent = (rate: number): string => `${(100 * rate).toFixed(1)}%`;

console.log("| Noise | No-ops merged | If submitted five times | Wins merged | Mean runs for a win | For a no-op |");
console.log("|---|---|---|---|---|---|");
for (const [name, gain, conditions] of ROWS) {
  const [none, win] = [
    simulate(conditions, 0, trialsFor(conditions), 5),
    simulate(conditions, gain, trialsFor(conditions)),
  ];

  const wins = `${percent(win.merged)} of ${100 * gain}% wins`;
  const cells = [
    name,
    percent(none.merged),
    percent(none.mergedInTheEnd),
    wins,
    win.runs.toFixed(1),
    none.runs.toFixed(1),
  ];
  console.log(`| ${cells.join(" | ")} |`);
}
