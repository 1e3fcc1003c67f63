import { readFile } from "node:fs/promises";
import type { EvaluationOrder, Measured } from "../../api/orders.ts";
import { evaluationJobId } from "../../flows/schedule.ts";
import { sha256 } from "../../platform/sha256.ts";
import { fixedSeedIn } from "../../receipts/fixed-seed.ts";
import { projectAt, protectionOf } from "../../receipts/protection.ts";
import { feeds } from "../../run/purposes.ts";
import type { Evaluation } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { violationOf } from "../merge/screen.ts";
import type { Signer } from "../merge/signer.ts";
import type { Evaluations } from "./evaluations.ts";
import { evaluationStarted, orderFor } from "./order.ts";
import { probeOrder } from "./probe.ts";
import { discoveryEvents, resultOf } from "./results.ts";
import { behaviourEventsOf } from "./same.ts";

/** The server's side of evaluations: it orders them, and has their results signed. */
export class EvaluationHandler {
  constructor(
    private readonly run: Runtime,
    private readonly signer: Signer,
    private readonly evaluations: Evaluations,
  ) {}

  /** Starts an evaluation on `worker`. Undefined if it turns out that it must not run. */
  async order(evaluation: Evaluation, worker: string): Promise<EvaluationOrder | undefined> {
    const { id, tree, lane = "" } = evaluation;
    const { state } = this.run;
    const reason = feeds(evaluation, "leaderboard") ? await violationOf(this.run, state.main.tree, tree) : undefined;
    if (reason) {
      this.run.record(
        { type: "evaluation_dropped", evaluation: id, reason },
        { type: "tree_refused", lane, tree, reason },
      );
      return undefined;
    }
    if (feeds(evaluation, "baseline") && state.policy?.strict) {
      const { policy } = state;
      const project = await projectAt(this.run.git, tree);
      const [globs, fixed_seed] = [await protectionOf(project, policy), await fixedSeedIn(project, policy)];
      this.run.record({ type: "protection_found", globs, fixed_seed });
    }
    const { policy } = this.evaluations;
    const probes = feeds(evaluation, "baseline") && policy.strict && state.settings.probe;
    const probe = probes ? await probeOrder(this.run.git, evaluation.commit, policy) : undefined;
    if (typeof probe === "string") {
      this.run.record({ type: "evaluation_dropped", evaluation: id, reason: probe, fault: "probe" });
      return undefined;
    }
    const order = { ...orderFor(state, policy, { ...evaluation, worker }), probe };
    this.run.record(evaluationStarted(evaluation, order, worker));
    return order;
  }

  async finish(evaluation: Evaluation, measured: Measured, worker: string): Promise<void> {
    const { id, tree, continues } = evaluation;
    const { state, folder } = this.run;
    const log = await readFile(folder.log(evaluationJobId(id))).catch(() => "");
    const earlier = continues ? await this.signer.read(tree, continues) : undefined;
    if (!(await this.signer.contexts.take(evaluation, measured))) return;
    this.run.recordAll(discoveryEvents(evaluation, measured));
    this.run.recordAll(behaviourEventsOf(state, evaluation, measured));
    const facts = { worker, earlier, log_sha256: sha256(log), at: new Date().toISOString() };
    const result = resultOf(state, this.evaluations.policy, evaluation, measured, facts);
    if ("event" in result) this.run.record(result.event);
    else await this.signer.issue(tree, result.predicate, result.unsigned);
  }
}
