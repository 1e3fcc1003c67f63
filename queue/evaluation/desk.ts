import { readFile } from "node:fs/promises";
import { evaluationJobId } from "../../flows/schedule.ts";
import { compareSamples } from "../../receipts/compare.ts";
import { mean } from "../../receipts/gain.ts";
import { policyDigest, sha256 } from "../../receipts/policy.ts";
import type { Predicate } from "../../receipts/statement.ts";
import { type EvaluationOrder, type Measured, samplesOf } from "../../run/orders.ts";
import type { Evaluation } from "../../run/state.ts";
import type { Notary } from "../notary.ts";
import type { Runtime } from "../runtime.ts";
import type { Evaluations } from "./evaluations.ts";
import { exactVerdict, KINDS, samplingFor } from "./rules.ts";

const TRIES = 4;

/** The server's side of evaluations: it orders them, and turns their results into receipts. */
export class EvaluationDesk {
  constructor(
    private readonly run: Runtime,
    private readonly notary: Notary,
    private readonly evaluations: Evaluations,
  ) {}

  /** Starts an evaluation on `worker`. Undefined if it turns out that it must not run. */
  async order(evaluation: Evaluation, worker: string): Promise<EvaluationOrder | undefined> {
    const { id, purpose, commit, tree, command, lane = "" } = evaluation;
    const { state } = this.run;
    const reason = purpose === "score" ? await this.evaluations.violation(tree) : undefined;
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
      policy: this.evaluations.policy,
      command,
      format,
      sampling: samplingFor(state, this.evaluations.policy, evaluation),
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
      policy: policyDigest(this.evaluations.policy),
      kind: KINDS[purpose],
      commit,
      lane,
      evaluation: id,
      command: command ?? this.evaluations.policy.eval,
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
    return {
      main: { ...against, score, samples: main },
      verdict: compareSamples(this.evaluations.policy, { candidate, main }),
    };
  }
}
