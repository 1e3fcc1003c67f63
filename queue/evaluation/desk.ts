import { readFile } from "node:fs/promises";
import { evaluationJobId } from "../../flows/schedule.ts";
import { Refusal } from "../../platform/errors.ts";
import { compareSamples } from "../../receipts/compare.ts";
import { mean } from "../../receipts/gain.ts";
import { violationBetween } from "../../receipts/path-rules.ts";
import { type Policy, policyDigest, sha256 } from "../../receipts/policy.ts";
import type { Predicate, ReceiptKind, Revision } from "../../receipts/statement.ts";
import type { EvaluationPurpose, EvaluationRequest } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { LIMITS } from "../../run/limits.ts";
import { type EvaluationOrder, type Measured, samplesOf } from "../../run/orders.ts";
import { isGated } from "../../run/settings.ts";
import { type Evaluation, type Measurement, verdictKey } from "../../run/state.ts";
import type { Notary } from "../notary.ts";
import type { Runtime } from "../runtime.ts";
import { exactVerdict, samplingFor } from "./rules.ts";

const TRIES = 4;

const KINDS: Record<EvaluationPurpose, ReceiptKind> = {
  baseline: "baseline",
  calibration: "calibration",
  lane: "measurement",
  merge: "measurement",
  score: "measurement",
  adoption: "adoption",
  custom: "custom",
};

/** The machine kept failing, so nothing is known of the tree. */
export class Unmeasured extends Refusal {}

/** The server's side of evaluations: it orders them, and turns their results into receipts. */
export class EvaluationDesk {
  constructor(
    private readonly run: Runtime,
    private readonly notary: Notary,
  ) {}

  get policy(): Policy {
    const { policy } = this.run.state;
    if (!policy) throw new Refusal("This run has no evaluator. Start it with --eval to have trees measured.");
    return policy;
  }

  /** Why `tree` breaks the path rules, if it does. */
  async violation(tree: string): Promise<string | undefined> {
    const { git, state } = this.run;
    const { paths, protect } = this.policy;
    const ruled = isGated(state.settings) || paths.length + protect.length > 0;
    return ruled ? violationBetween(git, this.policy, state.main.tree, tree) : undefined;
  }

  /** Has a tree measured, or joins the same measurement if it is under way. */
  request(request: EvaluationRequest, signal: AbortSignal): Promise<Measurement> {
    const { state } = this.run;
    const { purpose, tree, lane, command, against } = request;
    const pending = [...state.evaluations.values()];
    const same = pending.find(
      (one) =>
        one.tree === tree &&
        KINDS[one.purpose] === KINDS[purpose] &&
        one.command === command &&
        one.against?.commit === against?.commit,
    );
    const id = same?.id ?? state.lastEvaluation + 1;
    if (!same && purpose !== "merge" && pending.filter((one) => one.lane === lane).length >= LIMITS.queuedEvaluations) {
      throw new Refusal(`${lane} has ${LIMITS.queuedEvaluations} evaluations waiting already. Wait for them.`);
    }
    if (!same) this.run.record({ type: "evaluation_requested", evaluation: id, ...request });
    else if (purpose === "merge" && same.place !== FIRST_PLACE)
      this.run.record({ type: "evaluation_hurried", evaluation: id });
    return this.outcome(id, signal);
  }

  /** The measurement that answers `pfc evaluate`. Without noise, a tree is measured only once. */
  async measure(
    revision: Revision,
    lane: string,
    purpose: "lane" | "merge",
    signal: AbortSignal,
  ): Promise<Measurement> {
    await this.calibrated(signal);
    const { state } = this.run;
    const known = state.noise === "none" ? state.trees.get(revision.tree) : undefined;
    if (!known) return this.request({ ...revision, purpose, lane }, signal);
    if (known.failure || known.tree === state.main.tree) return known;
    const verdict = exactVerdict(state, known.samples);
    return (
      this.verdictOn(revision.tree) ??
      (verdict ? this.reissue(known, { kind: "measurement", lane, commit: revision.commit, ...verdict }) : known)
    );
  }

  /** A tree's one verdict against the current main, or its failure. */
  async judge(revision: Revision, lane: string, signal: AbortSignal): Promise<Measurement> {
    await this.calibrated(signal);
    const { state } = this.run;
    if (state.noise === "none" && !this.verdictOn(revision.tree)) {
      const measured = await this.measure(revision, lane, "merge", signal);
      if (measured.failure) return measured;
    }
    const against = { commit: state.main.commit, tree: state.main.tree };
    return this.verdictOn(revision.tree) ?? this.request({ ...revision, purpose: "merge", lane, against }, signal);
  }

  /** Signs an earlier measurement's samples again, with `change`. */
  async reissue({ tree, receipt }: Measurement, change: Partial<Predicate>): Promise<Measurement> {
    const earlier = await this.notary.read(tree, receipt);
    if (!earlier) throw new Error(`receipt ${receipt} is missing from the ledger`);
    const { id, tree: _, ...predicate } = earlier;
    return this.notary.issue(tree, { ...predicate, ...change, reuses: id, at: new Date().toISOString() });
  }

  /** Starts an evaluation on `worker`. Undefined if it turns out that it must not run. */
  async order(evaluation: Evaluation, worker: string): Promise<EvaluationOrder | undefined> {
    const { id, purpose, commit, tree, command, lane = "" } = evaluation;
    const { state } = this.run;
    const reason = purpose === "score" ? await this.violation(tree) : undefined;
    if (reason) {
      this.run.record(
        { type: "evaluation_dropped", evaluation: id, reason },
        { type: "tree_refused", lane, tree, reason },
      );
      return undefined;
    }
    this.run.record({ type: "evaluation_started", evaluation: id, worker });
    const { settings, workspace, baseline } = state;
    const format = command ? undefined : baseline.measurement?.format;
    return {
      kind: "evaluation",
      job: evaluationJobId(id),
      settings,
      workspace,
      commit,
      policy: this.policy,
      command,
      format,
      sampling: samplingFor(state, this.policy, evaluation),
    };
  }

  async finish(
    evaluation: Evaluation,
    { executions, failure, format, sandbox }: Measured,
    worker: string,
  ): Promise<void> {
    const { id, purpose, commit, tree, lane, command } = evaluation;
    const { state, folder } = this.run;
    // A policy that cannot measure the baseline is never signed, so no receipt may name it.
    if (purpose === "baseline" && failure)
      return this.run.record({ type: "evaluation_dropped", evaluation: id, reason: failure.detail });
    const log = await readFile(folder.log(evaluationJobId(id))).catch(() => "");
    const samples = failure ? [] : samplesOf(executions, "candidate");
    const predicate: Predicate = {
      run: state.id,
      policy: policyDigest(this.policy),
      kind: KINDS[purpose],
      commit,
      lane,
      evaluation: id,
      command: command ?? this.policy.eval,
      score: samples.length > 0 ? mean(samples) : null,
      samples,
      format: purpose === "baseline" ? format : undefined,
      failed: failure?.stage,
      executions,
      log_sha256: sha256(log),
      worker,
      sandbox,
      at: new Date().toISOString(),
      ...this.comparison(evaluation, samples, samplesOf(executions, "main")),
    };
    await this.notary.issue(tree, predicate, failure?.detail);
  }

  /** A failure of the machine is tried again, and never becomes a receipt. */
  retry({ id, attempts }: Evaluation, error: string): void {
    if (attempts + 1 < TRIES) this.run.record({ type: "evaluation_retried", evaluation: id, reason: error });
    else
      this.run.record({
        type: "evaluation_dropped",
        evaluation: id,
        reason: `the machine failed ${TRIES} times to measure it, the last time with: ${error}`,
      });
  }

  private comparison(
    { purpose, against }: Evaluation,
    candidate: number[],
    main: number[],
  ): Pick<Predicate, "main" | "verdict"> {
    const { state } = this.run;
    if (!against) return ((purpose === "lane" || purpose === "merge") && exactVerdict(state, candidate)) || {};
    const score = main.length > 0 ? mean(main) : (state.main.score ?? 0);
    // The worker only brings samples; the verdict is the server's.
    return { main: { ...against, score, samples: main }, verdict: compareSamples(this.policy, { candidate, main }) };
  }

  private verdictOn(tree: string): Measurement | undefined {
    return this.run.state.verdicts.get(verdictKey(tree, this.run.state.main.tree));
  }

  private calibrated(signal: AbortSignal): Promise<void> {
    const { state } = this.run;
    // Nothing asks for a calibration once the run is stopping.
    const learning = (): boolean =>
      state.noise === "unknown" &&
      (!state.stopping || [...state.evaluations.values()].some(({ purpose }) => purpose === "calibration"));
    return this.run.until(() => state.baseline.measurement !== undefined && !learning(), signal);
  }

  private async outcome(id: number, signal: AbortSignal): Promise<Measurement> {
    const event = await this.run.next((one) => {
      const mine = (one.type === "receipt_issued" && !one.reuses) || one.type === "evaluation_dropped";
      return (mine && one.evaluation === id) || one.type === "run_ended" ? one : undefined;
    }, signal);
    if (event.type === "receipt_issued") return event;
    throw new Unmeasured(
      event.type === "evaluation_dropped"
        ? `It has no score, because ${event.reason}`
        : "The run ended before it was measured.",
    );
  }
}
