import { NOISES, simulate } from "./noise-model.ts";

const TRIALS = 10_000;
const percent = (rate: number): string => `${(100 * rate).toFixed(1)}%`;

console.log(
  "| Noise | No-ops merged | 5% wins merged | Runs a decision (no-op, win) | Single run: no-ops, wins |\n|---|---|---|---|---|",
);
for (const [name, noise] of Object.entries(NOISES)) {
  const [none, win] = [simulate(noise, 0, TRIALS), simulate(noise, 0.05, TRIALS)];
  console.log(
    `| ${name} | ${percent(none.merged)} | ${percent(win.merged)} | ${none.runs.toFixed(1)}, ${win.runs.toFixed(1)} | ${percent(none.mergedBySingleRun)}, ${percent(win.mergedBySingleRun)} |`,
  );
}
