import { readFile } from "node:fs/promises";
import { type EvaluationOrder, type Measured, samplesOf } from "../../api/orders.ts";
import { evaluationJobId } from "../../flows/schedule.ts";
import { policyDigest, sha256 } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import type { EventOf } from "../../run/events.ts";
import type { Evaluation } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { mean } from "../../score/gain.ts";
import { compareSides } from "../../score/sampling.ts";
import { violationOf } from "../merge/screen.ts";
import type { Signer } from "../merge/signer.ts";
import type { Evaluations } from "./evaluations.ts";
import { exactVerdict, KINDS, samplingFor, timingOf } from "./rules.ts";

const TRIES = 4;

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
    const format = command || owner?.rescores ? undefined : state.format;
    return {
      kind: "evaluation",
      job: evaluationJobId(id),
      settings,
      workspace,
      commit,
      policy: this.evaluations.policy,
      command,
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
    const { failure, linked } = measured;
    this.noteLinks(worker, linked);
    if (purpose === "probe") return this.run.record({ type: "main_probed", evaluation: id, failure: failure?.detail });
    // The other side has passed before, so its failure says nothing about the candidate.
    if (failure?.side === "main")
      return this.retry(
        evaluation,
        `main itself failed: ${failure.detail}`,
        against?.tree === this.run.state.main.tree ? "main" : "car",
      );
    // A policy that cannot measure the baseline is never signed, so no receipt may name it.
    if (purpose === "baseline" && failure)
      return this.run.record({ type: "evaluation_dropped", evaluation: id, reason: failure.detail });
    await this.signer.issue(tree, await this.predicateOf(evaluation, measured, worker), failure?.detail);
  }

  private noteLinks(worker: string, digests: string[]): void {
    for (const digest of digests) {
      const known = this.run.state.links.digests.get(worker);
      if (digest !== known) this.run.record({ type: "links_seen", worker, digest, changed: known !== undefined });
    }
  }

  private async predicateOf(evaluation: Evaluation, measured: Measured, worker: string): Promise<Predicate> {
    const { id, purpose, commit, tree, lane, command, continues, owner } = evaluation;
    const { failure, format, sandbox } = measured;
    const { state, folder } = this.run;
    const log = await readFile(folder.log(evaluationJobId(id))).catch(() => "");
    const earlier = continues ? await this.signer.read(tree, continues) : undefined;
    const executions = [...(earlier?.executions ?? []), ...measured.executions];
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
      ...this.comparison(evaluation, samples, samplesOf(executions, "main")),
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

  private comparison({ against, screened, plan }: Evaluation, candidate: number[], main: number[]): Partial<Predicate> {
    const { state } = this.run;
    if (!against) return (screened === state.main.commit && exactVerdict(state, candidate)) || {};
    if (candidate.length === 0 || main.length === 0)
      return { main: { ...against, score: state.main.score ?? 0, samples: main } };
    // The worker only brings samples; the verdict is the server's.
    const compared = compareSides(this.evaluations.policy, { candidate, main }, plan);
    return {
      score: compared.score,
      main: { ...against, score: compared.main, samples: main },
      verdict: compared.verdict,
    };
  }
}
