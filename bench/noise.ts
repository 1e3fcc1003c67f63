import { readFileSync } from "node:fs";
import * as z from "zod";
import { publish } from "./manual.ts";
import type { Rates } from "./nights.ts";
import { playAlone, playNights, TIMINGS, TRAININGS } from "./nights.ts";
import { bellCurve, drifting, recorded } from "./noise-model.ts";
import { suiteNight } from "./suite-model.ts";

// Usage: npm run bench:noise [-- TIMINGS.json]

const Timings = z.object({ own_core: z.array(z.number()), shared_cores: z.array(z.number()) });
const timings = Timings.parse(
  JSON.parse(readFileSync(process.argv[2] ?? new URL("data/timings.json", import.meta.url), "utf8")),
);

const scale = Number(process.env.SCALE ?? 1);
const percent = (rate: number): string => (Number.isNaN(rate) ? "" : `${(100 * rate).toFixed(1)}%`);
const trial = scale !== 1 || process.argv.length > 2;
const cells = ({ runs, landed, merged }: Rates) => [runs.toFixed(1), percent(landed), percent(merged)];
const timing = (night: object) => ({ ...TIMINGS, night: { ...TIMINGS.night, ...night } });

for (const [name, mix] of Object.entries({
  "The timing mix": TIMINGS,
  "The timing mix, on a machine that drifts 0.5% a run": timing({ machine: drifting(0.02, 0.005) }),
  "The training mix": TRAININGS,
  "The training mix, on four slots": { ...TRAININGS, night: { ...TRAININGS.night, slots: 4 } },
  "Timings, with quick builds that vary by 2%": timing({ builds: { noise: 0.02, ms: 500 } }),
  "Timings, with slow builds that vary by 2%": timing({ builds: { noise: 0.02, ms: 3000 } }),
  "Timings, where no-ops are twice as noisy as main": { ...TIMINGS, noisier: 2 },
  "Trainings, where no-ops are twice as noisy as main": { ...TRAININGS, noisier: 2 },
}))
  publish("nights", [[name, ...cells(playNights(mix, 150 * scale))]], trial);

const moving = playAlone({ noise: 0.02 }, 0, 1000 * scale, 10);
publish("alone", [["A no-op at 2% noise, while main moves ten times", `${1000 * scale}`, ...cells(moving)]], trial);
for (const [name, gain] of [
  ["own_core", 0.05],
  ["shared_cores", 0.1],
] as const) {
  const [win, none] = [gain, 0].map((size) => playAlone({ machine: recorded(timings[name]) }, size, 300 * scale));
  const label = `Recorded \`${name}\`, with wins of ${100 * gain}%`;
  publish("alone", [[label, `${300 * scale}`, ...cells({ ...win, merged: none.merged })]], trial);
}

for (const [name, machine] of Object.entries({
  "3%": bellCurve(0.03),
  "Recorded `own_core`": recorded(timings.own_core),
  "Recorded `shared_cores`": recorded(timings.shared_cores),
})) {
  const [wins = [], slowed = []] = [0, 0.1].map((slowdown) =>
    Array.from({ length: 60 * scale }, (_, seed) => suiteNight(seed, slowdown, machine)),
  );
  const landed = (prs: typeof wins) => percent(prs.filter(({ state }) => state === "merged").length / prs.length);
  const runs = wins.reduce((sum, one) => sum + one.runs, 0) / wins.length;
  publish("guards", [[name, landed(wins), runs.toFixed(0), landed(slowed)]], trial);
}
