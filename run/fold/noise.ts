import { namesHeld } from "../../receipts/policy.ts";
import { RESIDUALS_KEPT, residualsOf } from "../../score/deciding/noise.ts";
import { margin, marginsOf } from "../../score/deciding/pairs.ts";
import { FINE_STEPS, stepOf } from "../../score/deciding/precision.ts";
import { agree, mean } from "../../score/gain.ts";
import { scatterOf } from "../../score/guards/guards.ts";
import { isTimedByPfc } from "../../score/metrics.ts";
import { hasChanged } from "../judging/context.ts";
import { isRandom, residualsOn } from "../judging/noise.ts";
import { changesEvaluator } from "../lookups.ts";
import { feeds, isTrains } from "../purposes.ts";
import type { Evaluation, Measurement, Move, State } from "../state.ts";

// What a run learns of its noise. Only this file writes `state.noise`.

/** From now on, main's stored score is not trusted. */
export function expectNoise(state: State): void {
  state.noise = "noisy";
}

/** An owner who sets `repeats` has said whether the score is noisy. */
export function followRepeats(state: State): void {
  const { repeats } = state.settings;
  if (repeats !== "auto") state.noise = repeats === 1 ? "none" : "noisy";
}

/** Processor time is counted in ticks, so a few runs can agree by chance. */
function isSteady({ policy }: State, samples: number[]): boolean {
  return agree(samples) && !isTimedByPfc(policy?.primary);
}

export function learnFromAdoption(state: State, move: Move): void {
  const steady = isSteady(state, state.receipts.get(move.receipt)?.samples ?? []);
  const auto = state.settings.repeats === "auto";
  if (auto && !steady) expectNoise(state);
  if (!changesEvaluator(move)) return;
  state.residuals.clear();
  state.calibration &&= { ...state.calibration, seeded: false };
  // A new evaluator with few digits may only hide the noise that the old one showed.
  const hides = state.policy?.strict && Math.abs(move.score) < FINE_STEPS * stepOf([move.score]);
  if (auto && steady && move.owner && !hides && !hasChanged(state)) state.noise = "none";
}

function learn(state: State, worker: string | undefined, more: number[]): void {
  const known = residualsOn(state, worker ?? "");
  state.residuals.delete(worker ?? "");
  state.residuals.set(worker ?? "", [...known, ...more].slice(-RESIDUALS_KEPT));
}

/** Main's runs agreed at first by luck, if `scores` of main do not. No exact verdict stands after that. */
function noteNoise(state: State, scores: number[]): void {
  if (!state.policy?.strict || state.policy.repeats !== "auto" || state.noise === "noisy" || agree(scores)) return;
  expectNoise(state);
  for (const [key, { verdict }] of state.verdicts) if (verdict?.method === "exact") state.verdicts.delete(key);
}

/**
 * Learns the noise from a comparison. Only those that pfc chose count, since a lane could pick ones that make the noise
 * look small.
 */
export function learnFromPairs(state: State, measurement: Measurement, request: Evaluation | undefined): void {
  const { samples, main_samples = [], verdict, continues, isolation, worker } = measurement;
  if (!verdict || main_samples.length === 0) return;
  state.isolation = isolation;
  if (measurement.against === state.main.tree) noteNoise(state, [...main_samples, state.main.score ?? Number.NaN]);
  if (feeds(request, "advice")) return;
  if (verdict.improves && request?.work) state.attempts.delete(request.work);
  const known = continues ? state.receipts.get(continues)?.samples.length : 1;
  const residuals = residualsOf(marginsOf(state.policy?.goal ?? "max", { candidate: samples, main: main_samples }));
  learn(state, worker, residuals.slice((known ?? 1) - 1));
}

export function learnFromCalibration(state: State, measurement: Measurement): void {
  const { samples: later, failure, metrics, scatter, calibration, worker, seq, receipt } = measurement;
  const first = state.baseline.measurement;
  const samples = [...(first?.samples ?? []), ...later];
  const steady = isSteady(state, samples);
  const seen = state.policy?.strict && state.noise === "noisy";
  state.noise = !failure && steady && !seen && !hasChanged(state) ? "none" : "noisy";
  state.calibration = steady ? undefined : calibration;
  state.scatter = { ...scatterOf([first?.metrics, metrics], namesHeld(state.policy)), ...scatter };
  // Under random noise only the first three runs have seeds of their own. The later ones repeat a seed.
  const fresh = isRandom(state) ? samples.slice(0, 3) : samples;
  learn(state, worker, residualsOf(fresh.map((sample) => Math.SQRT2 * margin("max", sample, mean(fresh)))));
  // If builds vary, the baseline's first run is left out, since it shares its build with the second.
  const runs = fresh.slice(calibration?.builds_vary ? 1 : 0, 3);
  state.pools.main.set(
    measurement.tree,
    runs.map((score) => ({ seq, receipt, metrics, score })),
  );
}

export function addToPool(
  state: State,
  { tree, score, seq, receipt, metrics, worker }: Measurement,
  { as, number }: NonNullable<Evaluation["run"]>,
): void {
  if (score === null) return;
  const pool = state.pools[as].get(tree) ?? [];
  const earlier = pool.filter(Boolean).map((run) => run.score);
  pool[number] = { seq, receipt, metrics, score };
  state.pools[as].set(tree, pool);
  if (earlier.length === 0) return;
  learn(state, worker, [margin("max", score, mean(earlier)) * Math.sqrt((2 * earlier.length) / (earlier.length + 1))]);
}

/** Counts a comparison against its submission's error budget as it starts, so that one that is cancelled counts too. */
export function countAttempt(state: State, evaluation: Evaluation): void {
  const { id, work, tree, run, plan, continues } = evaluation;
  const name = run?.as === "candidate" ? tree : plan && !continues ? `${id}` : undefined;
  if (!work || !name || !isTrains(evaluation)) return;
  const earlier = state.attempts.get(work) ?? [];
  if (!earlier.includes(name)) state.attempts.set(work, [...earlier, name]);
}
