import * as z from "zod";
import { agree, mean } from "../gain.ts";
import type { Calibration } from "../schemas.ts";
import { scatter } from "./noise.ts";
import { FINE_STEPS, stepOf } from "./precision.ts";

// The baseline's further runs, which show what kind of noise the score has.

/** `build` is a digest of what setup made for the run. */
export type CalibrationRun = { score: number; seed: number; build?: string; ms: number };

export const CalibrationPlan = z.object({
  /** The baseline's first score. */
  score: z.number().optional(),
  /** Whether to run a seed twice, to see if it alone moves the score. */
  seeds: z.boolean(),
  /** When to run setup again: always, only if the score turns out noisy, or never. */
  rebuild: z.enum(["always", "if_noisy", "never"]),
  time_ms: z.number(),
});

const BUILDS = { least: 3, most: 12 };
const RUNS_A_BUILD = 3;
/** Builds vary if the variance of their means is this many times what their runs' noise explains. It errs toward yes. */
const VARIANCE_RATIO = 1.4;

/** The scores of each build, from the second run on. Those all have one seed. */
function byBuild(runs: CalibrationRun[]): number[][] {
  const builds = [...new Set(runs.slice(1).map(({ build }) => build))];
  return builds.map((build) => runs.slice(1).flatMap((run) => (run.build === build ? [run.score] : [])));
}

/** A coarse timer gives one figure twice by chance, so a score with few digits must repeat itself more often. */
function repeatsNeeded(scores: number[]): number {
  return Math.max(...scores) - Math.min(...scores) >= FINE_STEPS * stepOf(scores) ? 2 : 6;
}

/** How to take the next run, or undefined when there are enough. `setupMs` is how long a build takes. */
export function nextCalibrationRun(
  plan: z.infer<typeof CalibrationPlan>,
  runs: CalibrationRun[],
  ms: number,
  setupMs: number,
): { seed?: number; rebuild: boolean } | undefined {
  const scores = [plan.score ?? [], ...runs.map(({ score }) => score)].flat();
  const mayRebuild = plan.rebuild !== "never";
  if (runs.length < 2)
    return { rebuild: runs.length === 1 && (plan.rebuild === "always" || (mayRebuild && !agree(scores))) };
  if (agree(scores)) return undefined;
  const [groups, seed] = [byBuild(runs), runs[1]?.seed];
  const [first = [], last = []] = [groups[0], groups.at(-1)];
  if (plan.seeds && groups.length === 1 && agree(first) && first.length < repeatsNeeded(scores))
    return { seed, rebuild: false };
  // Builds need no trial if they are the same byte for byte, or so quick that every run can have its own.
  if (!mayRebuild || runs[0]?.build === runs[1]?.build || setupMs <= (runs[0]?.ms ?? 0)) return undefined;
  if (first.length > 1 && agree(first))
    return runs.at(-1)?.build === runs[1]?.build && runs.length <= 8 ? { seed, rebuild: true } : undefined;
  if (last.length < RUNS_A_BUILD) return { seed, rebuild: false };
  const more = groups.length < BUILDS.least || (groups.length < BUILDS.most && ms < plan.time_ms);
  return more && runs.length <= BUILDS.most * RUNS_A_BUILD ? { seed, rebuild: true } : undefined;
}

function buildsDiffer(groups: number[][]): boolean {
  if (groups.every(agree)) return !agree(groups.flat());
  const within = mean(groups.filter((group) => group.length > 1).map((group) => scatter(group) ** 2));
  return RUNS_A_BUILD * scatter(groups.map(mean)) ** 2 > VARIANCE_RATIO * within;
}

export function calibrationOf(runs: CalibrationRun[]): Calibration {
  const groups = byBuild(runs);
  const [first = []] = groups;
  return {
    seeded: first.length > 1 && agree(first),
    builds_vary: runs[0]?.build !== runs[1]?.build && (groups.length < 2 || buildsDiffer(groups)),
  };
}
