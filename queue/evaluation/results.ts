import { calibrationRuns, type Measured, metricsIn, runsOf, samplesOf } from "../../api/orders.ts";
import { evaluationJobId } from "../../flows/schedule.ts";
import { sha256 } from "../../platform/sha256.ts";
import { namesHeld, namesJudged, type Policy, policyDigest, sealsEvaluator } from "../../receipts/policy.ts";
import type { Execution, Predicate, Receipt } from "../../receipts/statement.ts";
import { FailureKind } from "../../receipts/statement.ts";
import type { EventOf, NewEvent } from "../../run/events.ts";
import { currentContexts } from "../../run/judging/context.ts";
import { guardedOf, tieWonOver } from "../../run/judging/metrics.ts";
import { exactVerdict } from "../../run/methods/exact.ts";
import { compareSamples } from "../../run/methods/fixed.ts";
import { comparePairs } from "../../run/methods/paired.ts";
import { canPrepare } from "../../run/prepare/preparing.ts";
import { decidesPull, feeds, traitsOf } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import { calibrationOf } from "../../score/deciding/calibration.ts";
import { mean } from "../../score/gain.ts";
import { heldBack, testGuards } from "../../score/guards/guard-tests.ts";
import { guardedMetrics, guardedNames, scatterOf } from "../../score/guards/guards.ts";
import { withTiebreak } from "../../score/guards/tiebreak.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import { showNames, usualMetrics } from "../../score/metrics.ts";
import { matcherOf } from "../../score/patterns.ts";
import type { Metrics } from "../../score/schemas.ts";
import { listSome } from "../../text/words.ts";
import type { Unsigned } from "../merge/receipts.ts";
import { sameProblem, testedEvent } from "./same.ts";

// What a worker's result becomes: a receipt to sign, or an event.

const TRIES = 4;

/** What the server knows of a result beside the worker's own word. */
export interface ServerFacts {
  worker: string;
  log_sha256: string;
  at: string;
  /** The receipt that the evaluation continues. */
  earlier?: Receipt;
}

export type EvaluationResult = { event: NewEvent } | { predicate: Predicate; unsigned: Unsigned };

/** The baseline's output settles how every tree is read, so this is journalled before the policy is signed. */
export function discoveryEvents(evaluation: Evaluation, { found, table, failure }: Measured): NewEvent[] {
  const fixes = found && table && !failure && feeds(evaluation, "baseline");
  return fixes ? [{ type: "workloads_fixed", ...found, values: table.values }] : [];
}

/** A failure of the machine is tried again, and never becomes a receipt. */
export function retryEvent(
  { id, attempts }: Evaluation,
  error: string,
  fault: EventOf<"evaluation_retried">["fault"] = "machine",
): NewEvent {
  if (attempts + 1 < TRIES) return { type: "evaluation_retried", evaluation: id, reason: error, fault };
  return {
    type: "evaluation_dropped",
    evaluation: id,
    reason: `the machine failed ${TRIES} times to measure it, the last time with: ${error}`,
  };
}

function holdoutEvent({ id, tree }: Evaluation, { executions, failure, outputs }: Measured): NewEvent {
  const runs = failure ? [] : executions;
  return {
    type: "holdout_measured",
    evaluation: id,
    tree,
    samples: samplesOf(runs, "candidate"),
    main_samples: samplesOf(runs, "main"),
    seed: runs.findLast(({ score }) => score !== undefined)?.seed,
    failure: failure?.detail,
    outputs,
    main_failed: failure?.side === "main" || undefined,
  };
}

function sealedFailure(evaluation: number, failure: Measured["failure"]): Measured["failure"] {
  if (!failure || failure.stage === "setup") return failure;
  const detail = `it failed at the ${failure.stage} stage. That ran beside hidden data, so only the owner can read its output, in logs/${evaluationJobId(evaluation)}.log.`;
  return { ...failure, detail };
}

/** Every tree would fail a guard on a metric that the evaluator does not print. */
function missingGuarded({ guards, tiebreak }: Policy, metrics: Metrics = {}, names: string[] = []): string | undefined {
  if (tiebreak && !Object.hasOwn(metrics, tiebreak))
    return `tiebreak names ${tiebreak}, which its output lacks. It has: ${showNames(Object.keys(metrics))}.`;
  const missing = guardedMetrics(guards).filter(
    (name) => !Object.hasOwn(metrics, name) && !names.some(matcherOf(name)),
  );
  return missing.length > 0
    ? `a guard names ${listSome(missing)}, which its output lacks. It has: ${showNames(Object.keys(metrics))}.`
    : undefined;
}

function comparison(
  state: State,
  policy: Policy,
  { against, screened, plan }: Evaluation,
  candidate: number[],
  executions: Execution[],
  { table, incremental }: Measured,
): Partial<Predicate> {
  const [main, runs] = [samplesOf(executions, "main"), runsOf(executions, "candidate")];
  const measured = {
    samples: candidate,
    incremental: incremental || undefined,
    metrics: usualMetrics(runs),
    scatter: scatterOf(runs, namesHeld(policy)),
  };
  if (!against) return (screened === state.main.commit && exactVerdict(state, measured)) || {};
  if (candidate.length === 0 || main.length === 0)
    return { main: { ...against, score: state.main.score ?? 0, samples: main } };
  // The worker only brings samples; the verdict is the server's.
  const compared = plan ? comparePairs(policy, { candidate, main }, plan) : compareSamples(policy, { candidate, main });
  const guard_tests = testGuards(policy, state.columns.at(-1), table);
  const beside = { ...against, score: compared.main, samples: main, metrics: metricsIn(executions, "main") };
  return {
    score: compared.score,
    main: beside,
    verdict: heldBack(withTiebreak(compared.verdict, tieWonOver(state, measured, beside)), guard_tests),
    guard_tests,
  };
}

function predicateOf(
  state: State,
  policy: Policy,
  evaluation: Evaluation,
  measured: Measured,
  { earlier, ...facts }: ServerFacts,
  sealed: boolean,
): Predicate {
  const { id, commit, lane, command, continues, owner } = evaluation;
  const { failure, format, sandbox, place, image, outputs } = measured;
  const judged = namesJudged(policy);
  const fresh = measured.executions.map((one) => ({ ...one, metrics: guardedOf(state, one.metrics) }));
  const executions = [...(earlier?.executions ?? []), ...fresh];
  // Earlier runs keep only their guarded metrics, so the others are those of this evaluation.
  const others = Object.entries(metricsIn(measured.executions, "candidate") ?? {}).filter(
    ([name]) => !guardedNames(policy.guards).includes(name) && (!sealed || judged.includes(name)),
  );
  const retried = [...(earlier?.retried ?? []), ...measured.retried];
  const samples = failure ? [] : samplesOf(executions, "candidate");
  return {
    run: state.id,
    policy: policyDigest(policy),
    context: measured.observed && currentContexts(state).score,
    kind: traitsOf(evaluation).receipt ?? "custom",
    commit,
    lane,
    evaluation: id,
    command: command ?? policy.eval,
    score: samples.length > 0 ? mean(samples) : null,
    samples,
    format: feeds(evaluation, "baseline") || owner?.rescores ? format : undefined,
    metrics: failure ? undefined : { ...Object.fromEntries(others), ...metricsIn(executions, "candidate") },
    calibration: feeds(evaluation, "noise") && !failure ? calibrationOf(calibrationRuns(executions)) : undefined,
    failed: failure?.stage,
    retried: retried.length > 0 ? retried : undefined,
    incremental: measured.incremental || earlier?.incremental,
    continues,
    owner,
    executions,
    isolation: measured.executions.at(-1)?.isolation,
    sandbox,
    place,
    image,
    ...(outputs && (sealed ? { outputs_sha256: sha256(JSON.stringify(outputs.files)) } : { outputs: outputs.files })),
    ...facts,
    ...comparison(state, policy, evaluation, samples, executions, measured),
  };
}

export function resultOf(
  state: State,
  policy: Policy,
  evaluation: Evaluation,
  measured: Measured,
  facts: ServerFacts,
): EvaluationResult {
  const { id, against } = evaluation;
  if (feeds(evaluation, "holdout")) return { event: holdoutEvent(evaluation, measured) };
  const [sealed, first] = [sealsEvaluator(policy) && evaluation.command === undefined, feeds(evaluation, "baseline")];
  // A failure beside hidden data is not shown to lanes. The baseline's is shown in full, since the run ends and only
  // the owner reads it.
  const failure = sealed && !first ? sealedFailure(id, measured.failure) : measured.failure;
  if (feeds(evaluation, "behaviour")) return { event: testedEvent(evaluation, measured, failure) };
  if (feeds(evaluation, "health")) return { event: { type: "main_probed", evaluation: id, failure: failure?.detail } };
  // Main's side of the comparison has passed before, so its failure says nothing about the candidate.
  if (failure && (failure.side === "main" || evaluation.run?.as === "main"))
    return {
      event: retryEvent(
        evaluation,
        `main itself failed: ${failure.detail}`,
        (against ?? evaluation).tree === state.main.tree ? "main" : "car",
      ),
    };
  const queued = state.ready.get(evaluation.lane ?? "");
  if (failure?.timed_out && decidesPull(evaluation) && queued && queued.pr.tree === evaluation.work && !queued.timedOut)
    return { event: { type: "evaluation_timed_out", evaluation: id, reason: failure.detail } };
  if (measured.blind)
    return { event: { type: "evaluation_dropped", evaluation: id, reason: measured.blind, fault: "probe" } };
  const unchecked = first && !policy.same && state.settings.same !== false && scoreIsTime(policy, measured.format);
  if (!failure && unchecked && canPrepare(state)) return { event: { type: "preparation_wanted", evaluation: id } };
  const unusable = first && !failure && sameProblem(policy, measured);
  if (unusable) return { event: { type: "evaluation_dropped", evaluation: id, reason: unusable } };
  // A policy that cannot measure the baseline is never signed, so no receipt may name it.
  const metrics = metricsIn(measured.executions, "candidate");
  const problem = first && (failure?.detail ?? missingGuarded(policy, metrics, measured.found?.names));
  const fault = failure ? undefined : "metric_missing";
  if (problem) return { event: { type: "evaluation_dropped", evaluation: id, reason: problem, fault } };
  const for_owner = {
    printed: measured.printed,
    curves: measured.curves,
    output: measured.output,
    outputs: measured.outputs,
    table: failure ? undefined : measured.table,
    names: evaluation.owner?.rescores ? measured.found?.names : undefined,
    metrics: sealed ? metrics : undefined,
    main_metrics: metricsIn(measured.executions, "main"),
  };
  return {
    predicate: predicateOf(state, policy, evaluation, measured, facts, sealed),
    unsigned: { detail: failure?.detail, kind: failure && FailureKind.parse(failure), for_owner },
  };
}
