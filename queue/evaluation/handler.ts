import { readFile } from "node:fs/promises";
import { type EvaluationOrder, type Measured, metricsIn, runsOf, samplesOf } from "../../api/orders.ts";
import { evaluationJobId } from "../../flows/schedule.ts";
import { sha256 } from "../../platform/sha256.ts";
import { namesJudged, type Policy, policyDigest, sealsEvaluator } from "../../receipts/policy.ts";
import type { Execution, Predicate } from "../../receipts/statement.ts";
import type { EventOf, NewEvent } from "../../run/events.ts";
import { guardedOf } from "../../run/judging.ts";
import type { Evaluation } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { mean } from "../../score/gain.ts";
import { guardedNames, scatterOf } from "../../score/guards.ts";
import { showNames, usualMetrics } from "../../score/metrics.ts";
import { compareSides } from "../../score/sampling.ts";
import type { Metrics } from "../../score/schemas.ts";
import { listSome } from "../../text/words.ts";
import { violationOf } from "../merge/screen.ts";
import type { Signer } from "../merge/signer.ts";
import type { Evaluations } from "./evaluations.ts";
import { exactVerdict, KINDS, samplingFor, timingOf } from "./rules.ts";

const TRIES = 4;

function holdoutEvent({ id, tree }: Evaluation, { executions, failure }: Measured): NewEvent {
  const runs = failure ? [] : executions;
  const seed = runs.findLast(({ score }) => score !== undefined)?.seed;
  return {
    type: "holdout_measured",
    evaluation: id,
    tree,
    samples: samplesOf(runs, "candidate"),
    main_samples: samplesOf(runs, "main"),
    seed,
    failure: failure?.detail,
  };
}

function sealedFailure(evaluation: number, failure: Measured["failure"]): Measured["failure"] {
  if (!failure || failure.stage === "setup") return failure;
  const detail = `it failed at the ${failure.stage} stage. That ran beside hidden data, so only the owner can read its output, in logs/${evaluationJobId(evaluation)}.log.`;
  return { ...failure, detail };
}

/** Every tree would fail a guard on a metric that the evaluator does not print. */
function missingGuarded({ guards }: Policy, metrics: Metrics = {}): string | undefined {
  const missing = guardedNames(guards).filter((name) => !Object.hasOwn(metrics, name));
  return missing.length > 0
    ? `a guard names ${listSome(missing)}, which its output lacks. It has: ${showNames(Object.keys(metrics))}.`
    : undefined;
}

/** The server's side of evaluations: it orders them, and turns their results into receipts. */
export class EvaluationHandler {
  constructor(
    private readonly run: Runtime,
    private readonly signer: Signer,
    private readonly evaluations: Evaluations,
  ) {}

  /** Starts an evaluation on `worker`. Undefined if it turns out that it must not run. */
  async order(evaluation: Evaluation, worker: string): Promise<EvaluationOrder | undefined> {
    const { id, purpose, commit, tree, command, lane = "", work = tree, continues, owner } = evaluation;
    const { state } = this.run;
    const reason = purpose === "score" ? await violationOf(this.run, state.main.tree, tree) : undefined;
    if (reason) {
      this.run.record(
        { type: "evaluation_dropped", evaluation: id, reason },
        { type: "tree_refused", lane, tree, reason },
      );
      return undefined;
    }
    const sampling = samplingFor(state, this.evaluations.policy, evaluation);
    this.run.record({
      type: "evaluation_started",
      evaluation: id,
      worker,
      plan: "plan" in sampling ? sampling.plan : undefined,
    });
    const { settings, workspace } = state;
    // A new evaluator may print its score in a new way.
    const holdout = purpose === "holdout";
    const format = command || holdout || owner?.rescores ? undefined : state.format;
    return {
      kind: "evaluation",
      job: evaluationJobId(id),
      settings,
      workspace,
      commit,
      policy: this.evaluations.policy,
      command,
      holdout,
      seeds: holdout && !evaluation.against && state.holdoutSeed !== undefined ? [state.holdoutSeed] : undefined,
      format,
      sampling,
      // A tree can be noisy where main is not.
      timing: purpose === "custom" ? undefined : timingOf(state, evaluation.against !== undefined),
      checked: continues !== undefined || purpose === "confirmation",
      check_failures: state.checkFailures.get(work),
    };
  }

  async finish(evaluation: Evaluation, measured: Measured, worker: string): Promise<void> {
    const { id, purpose, tree, against } = evaluation;
    const { policy } = this.evaluations;
    this.noteLinks(worker, measured.linked);
    if (purpose === "holdout") return this.run.record(holdoutEvent(evaluation, measured));
    const sealed = sealsEvaluator(policy) && evaluation.command === undefined;
    // When the baseline fails the run ends, and only the owner is there to read why.
    const failure = sealed && purpose !== "baseline" ? sealedFailure(id, measured.failure) : measured.failure;
    if (purpose === "probe") return this.run.record({ type: "main_probed", evaluation: id, failure: failure?.detail });
    // The other side has passed before, so its failure says nothing about the candidate.
    if (failure?.side === "main")
      return this.retry(
        evaluation,
        `main itself failed: ${failure.detail}`,
        against?.tree === this.run.state.main.tree ? "main" : "car",
      );
    // A policy that cannot measure the baseline is never signed, so no receipt may name it.
    const metrics = metricsIn(measured.executions, "candidate");
    const problem = purpose === "baseline" && (failure?.detail ?? missingGuarded(policy, metrics));
    if (problem) return this.run.record({ type: "evaluation_dropped", evaluation: id, reason: problem });

    const predicate = await this.predicateOf(evaluation, measured, worker, sealed);
    const for_owner = {
      printed: measured.printed,
      metrics: sealed ? metrics : undefined,
      main_metrics: metricsIn(measured.executions, "main"),
    };
    await this.signer.issue(tree, predicate, { detail: failure?.detail, for_owner });
  }

  private noteLinks(worker: string, digests: string[]): void {
    for (const digest of digests) {
      const known = this.run.state.links.digests.get(worker);
      if (digest !== known) this.run.record({ type: "links_seen", worker, digest, changed: known !== undefined });
    }
  }

  private async predicateOf(
    evaluation: Evaluation,
    measured: Measured,
    worker: string,
    sealed: boolean,
  ): Promise<Predicate> {
    const { id, purpose, commit, tree, lane, command, continues, owner } = evaluation;
    const { failure, format, sandbox } = measured;
    const { state, folder } = this.run;
    const log = await readFile(folder.log(evaluationJobId(id))).catch(() => "");
    const earlier = continues ? await this.signer.read(tree, continues) : undefined;
    const judged = namesJudged(this.evaluations.policy);
    const fresh = measured.executions.map((one) => ({ ...one, metrics: guardedOf(state, one.metrics) }));
    const executions = [...(earlier?.executions ?? []), ...fresh];
    // Earlier runs keep only their guarded metrics, so the others are those of this evaluation.
    const others = Object.entries(metricsIn(measured.executions, "candidate") ?? {}).filter(
      ([name]) => !guardedNames(state.policy?.guards).includes(name) && (!sealed || judged.includes(name)),
    );
    const metrics = failure ? undefined : { ...Object.fromEntries(others), ...metricsIn(executions, "candidate") };
    const retried = [...(earlier?.retried ?? []), ...measured.retried];
    const samples = failure ? [] : samplesOf(executions, "candidate");
    return {
      run: state.id,
      policy: policyDigest(this.evaluations.policy),
      kind: KINDS[purpose],
      commit,
      lane,
      evaluation: id,
      command: command ?? this.evaluations.policy.eval,
      score: samples.length > 0 ? mean(samples) : null,
      samples,
      format: purpose === "baseline" || owner?.rescores ? format : undefined,
      metrics,
      failed: failure?.stage,
      retried: retried.length > 0 ? retried : undefined,
      continues,
      owner,
      executions,
      isolation: measured.executions.at(-1)?.isolation,
      log_sha256: sha256(log),
      worker,
      sandbox,
      at: new Date().toISOString(),
      ...this.comparison(evaluation, samples, executions),
    };
  }

  /** A failure of the machine is tried again, and never becomes a receipt. */
  retry({ id, attempts }: Evaluation, error: string, fault: EventOf<"evaluation_retried">["fault"] = "machine"): void {
    if (attempts + 1 < TRIES) this.run.record({ type: "evaluation_retried", evaluation: id, reason: error, fault });
    else
      this.run.record({
        type: "evaluation_dropped",
        evaluation: id,
        reason: `the machine failed ${TRIES} times to measure it, the last time with: ${error}`,
      });
  }

  private comparison(
    { against, screened, plan }: Evaluation,
    candidate: number[],
    executions: Execution[],
  ): Partial<Predicate> {
    const { state } = this.run;
    const [main, runs] = [samplesOf(executions, "main"), runsOf(executions, "candidate")];
    const measured = {
      samples: candidate,
      metrics: usualMetrics(runs),
      scatter: scatterOf(runs, guardedNames(state.policy?.guards)),
    };
    if (!against) return (screened === state.main.commit && exactVerdict(state, measured)) || {};
    if (candidate.length === 0 || main.length === 0)
      return { main: { ...against, score: state.main.score ?? 0, samples: main } };
    // The worker only brings samples; the verdict is the server's.
    const compared = compareSides(this.evaluations.policy, { candidate, main }, plan);
    return {
      score: compared.score,
      main: { ...against, score: compared.main, samples: main, metrics: metricsIn(executions, "main") },
      verdict: compared.verdict,
    };
  }
}
