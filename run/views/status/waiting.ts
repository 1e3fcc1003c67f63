import { sealsEvaluator } from "../../../receipts/policy.ts";
import { showLatest } from "../../../score/curves.ts";
import type { Progress } from "../../../score/deciding/progress.ts";
import { showShare } from "../../../score/gain.ts";
import { showDuration } from "../../../text/units.ts";
import { count, oneLine } from "../../../text/words.ts";
import type { Live, Lives } from "../../live.ts";
import { measurementOfMain } from "../../lookups.ts";
import { feeds, isSpare, traitsOf } from "../../purposes.ts";
import type { Evaluation, State } from "../../state.ts";
import type { Caller } from "../../store/tokens.ts";
import type { EvaluationStatus } from "./status-schema.ts";

// How evaluations are getting on, for the status and for whoever waits for one.

/** A run that takes this many times as long as main's, and this much longer, is worth a warning. */
const FAR_BEYOND = { factor: 3, ms: 10_000 };

function aheadOf({ evaluations }: State, own: Evaluation): Evaluation[] {
  const first = (one: Evaluation): boolean => one.place < own.place || (one.place === own.place && one.id < own.id);
  // Optional work is not counted, since it gives up its slot at once.
  return [...evaluations.values()].filter((one) => one !== own && !isSpare(one) && (one.running || first(one)));
}

function queueText(state: State, own: Evaluation, now: number): string {
  const { usage, measurements, usualRun, slots } = state;
  const ahead = aheadOf(state, own);
  const usual = Math.max(usualRun?.ms ?? 0, usage.used / Math.max(1, measurements.length));
  const work = ahead.reduce(
    (sum, { running, since }) => sum + Math.max(usual / 10, running ? usual - (now - since) : usual),
    0,
  );
  return `number ${1 + ahead.filter(({ running }) => !running).length} in line for a slot, which may take about ${showDuration(work / Math.max(1, slots))}`;
}

function slowness({ usualRun }: State, { stage, ms }: Live & { ms: number }): string | undefined {
  const usual = usualRun?.ms ?? Number.POSITIVE_INFINITY;
  const slow = stage === "eval" && ms > FAR_BEYOND.factor * usual && ms > usual + FAR_BEYOND.ms;
  return slow ? `This run has taken ${showDuration(ms)}, and one of main takes ${showDuration(usual)}` : undefined;
}

function pairsText({ pairs, gain, left_ms }: Progress, ms: number, secret: boolean | undefined): string {
  const estimate = secret || gain === null ? "" : `, which suggest ${gain === 0 ? "" : "it is "}${showShare(gain)}`;
  return `${count(pairs, "pair")} so far${estimate}, with at most about ${showDuration(Math.max(0, left_ms - ms))} left`;
}

function progressText(state: State, evaluation: Evaluation, lives: Lives, now: number, seesAll: boolean): string {
  if (!evaluation.running) return queueText(state, evaluation, now);
  const live = lives.get(evaluation.id);
  if (live?.waiting) return `waiting, because ${oneLine(live.waiting, 300)}`;
  const secret = !seesAll && (feeds(evaluation, "holdout") || (state.policy && sealsEvaluator(state.policy)));
  const point =
    live?.side === "candidate" &&
    !secret &&
    oneLine(showLatest(live.curves, measurementOfMain(state)?.for_owner?.curves, state.policy?.primary) ?? "");
  const parts = [
    `running for ${showDuration(now - evaluation.since)}${live?.place ? ` in ${live.place}` : ""}`,
    live?.stage !== "eval" && live?.stage,
    point,
    live?.progress && pairsText(live.progress, live.ms, secret),
  ];
  return [parts.filter(Boolean).join(", "), live && slowness(state, live)].filter(Boolean).join(". ");
}

export function evaluationsUnderWay(state: State, lives: Lives, now: number): EvaluationStatus[] {
  return [...state.evaluations.values()]
    .filter(({ running }) => running)
    .map((one) => ({
      id: one.id,
      lane: one.lane ?? null,
      text: `${traitsOf(one).doing}: ${progressText(state, one, lives, now, true)}`,
    }));
}

export function slowRuns(state: State, lives: Lives): string[] {
  return [...lives].flatMap(([id, live]) => {
    const text = state.evaluations.get(id)?.command === undefined && slowness(state, live);
    return text
      ? [`Evaluation ${id} may hang. ${text}. It is ended at eval_timeout, ${state.settings.eval_timeout}.`]
      : [];
  });
}

/** One line for each evaluation that `caller` waits for. `stage` changes when there is news. */
export function waitingLines(
  state: State,
  lives: Lives,
  { name, role }: Caller,
  now: number,
): { stage: string; text: string }[] {
  return [...state.evaluations.values()]
    .filter((one) => (one.lane === undefined ? role === "owner" : one.lane === name))
    .map((one) => {
      const { waiting, run, curves } = lives.get(one.id) ?? {};
      // While a curve is being printed, the stage changes every few seconds, so that the caller shows its latest point.
      const stage = [
        one.id,
        one.running || aheadOf(state, one).length,
        waiting,
        curves ? Math.floor(now / 3000) : run === undefined,
      ];
      return {
        stage: stage.join(),
        text: `${traitsOf(one).doing}: ${progressText(state, one, lives, now, role === "owner")}`,
      };
    });
}
