import { seeded } from "../../bench/noise-model.ts";
import { nextRun, tableFrom } from "../../evaluator/next-run.ts";
import { fold } from "../../flows/registry.ts";
import { contextEvents } from "../../queue/evaluation/context.ts";
import { evaluationStarted, orderFor } from "../../queue/evaluation/order.ts";
import { discoveryEvents, resultOf } from "../../queue/evaluation/results.ts";
import { behaviourEventsOf } from "../../queue/evaluation/same.ts";
import { moveEvents } from "../../queue/merge/main-line.ts";
import { refusalEvent } from "../../queue/merge/merger.ts";
import { landingChange, receiptEvent, repeated, withChecks } from "../../queue/merge/receipts.ts";
import { replacement } from "../../queue/train/replacing.ts";
import { judgeStep } from "../../receipts/step.ts";
import { applyEvent } from "../../run/fold.ts";
import { nothingCompared } from "../../run/judging/behaviour.ts";
import { currentContexts } from "../../run/judging/context.ts";
import { type Change, START, Trees, treeOf } from "./trees.ts";

/** One run of the evaluator, on the fake clock. */
export const RUN_MS = 1000;

/**
 * A run with no server. Orders, sampling, receipts, checks and the gate are pfc's own code. Only Git, the signature and
 * the evaluator's command are models.
 */
export class Simulation {
  now = 0;
  worker = "worker";
  readonly events: any[] = [];
  readonly state;
  readonly random;
  readonly trees: Trees;
  /** By id, and by tree. */
  readonly receipts = new Map<string, any>();
  private readonly ledger = new Map<string, any[]>();

  constructor(settings, cast, seed: number, start = 1000, strict = true) {
    this.random = seeded(seed);
    this.trees = new Trees(start);
    const [baseline, workspace] = [
      { commit: START, tree: START },
      { subdir: "", submodules: [] },
    ];
    this.events.push({
      seq: 1,
      elapsed_ms: 0,
      type: "run_started",
      strict: strict || undefined,
      run_id: "run",
      task: "task",
      settings,
      cast,
      workspace,
      baseline,
    });
    this.state = fold(this.events);
  }

  record(...drafts: any[]) {
    for (const draft of drafts) {
      const event = { seq: this.events.length + 1, at: "", elapsed_ms: this.now, ...draft };
      this.events.push(event);
      applyEvent(this.state, event);
    }
  }

  /** Runs setup, for a policy that has one. Returns the build's digest, and how it scales the score. */
  build() {
    return { digest: "same", factor: 1, ms: 0 };
  }

  /** What one run of the evaluator gives. A null score is a failure. */
  run(tree: string, { holdout }, _seed: number): { score: number | null; metrics?: object } {
    return holdout
      ? { score: this.trees.holdout(tree) }
      : { score: this.trees.score(tree), metrics: { rss: this.trees.rss(tree) } };
  }

  /** Starts an evaluation, and works out at once what its worker will report. */
  measure(evaluation) {
    const order: any = orderFor(this.state, this.state.policy, { ...evaluation, worker: this.worker });
    this.record(evaluationStarted(evaluation, order, this.worker));
    const executions = [];
    const rows = { candidate: [], main: [] };
    let names = order.columns?.names;
    const measured: any = { kind: "measured", sandbox: "bwrap", executions, retried: [] };
    const builds: any = {};
    if (order.same) this.compare(order, measured);
    for (let ms = 0; !measured.failure; ms = executions.reduce((sum, one) => sum + one.ms, 0)) {
      const next = nextRun(order, { executions, rows }, ms, this.random);
      if (!next) break;
      const { side, rebuild, seed = Math.floor(this.random() * 2 ** 31) } = next;
      const tree = treeOf(side === "main" ? order.sampling.main : order.commit);
      if (order.policy.setup && (rebuild || !builds[side])) {
        builds[side] = this.build();
        executions.push({ side, stage: "setup", exit_code: 0, ms: builds[side].ms });
      }
      const timed_out = this.trees.changes(tree).some(({ hangs }) => hangs);
      const { score, metrics } = timed_out ? { score: null, metrics: undefined } : this.run(tree, order, seed);
      const execution = {
        side,
        stage: "eval",
        exit_code: Number(score === null),
        ms: timed_out ? 30 * RUN_MS : RUN_MS,
        cpu_ms: RUN_MS,
        seed,
        build: builds[side]?.digest,
      };
      if (score !== null) executions.push({ ...execution, score: score * (builds[side]?.factor ?? 1), metrics });
      else executions.push(...Array(timed_out && order.one_timeout ? 1 : 2).fill(execution));
      if (score === null) measured.failure = { side, stage: "eval", detail: "it broke", timed_out };
      if (score === null || !metrics || !order.policy.guards) continue;
      names ??= Object.keys(metrics);
      rows[side].push(names.map((name) => metrics[name]));
    }
    return {
      ...measured,
      table: tableFrom(order, { executions, rows }),
      found: order.discover && names ? { names } : undefined,
    };
  }

  /** The check `same`. A seed takes a twentieth of a run. */
  private compare({ commit, same: { oracle, kept, seeds } }, measured) {
    const same = { ...nothingCompared(), oracle };
    const fresh = Array.from({ length: seeds }, () => ({ seed: Math.floor(this.random() * 2 ** 31) }));
    measured.same = same;
    for (const input of [...kept, ...fresh]) {
      measured.executions.push({ side: "candidate", stage: "same", exit_code: 0, ms: RUN_MS / 20, seed: input.seed });
      if (this.trees.prints(treeOf(commit), input.seed) !== this.trees.prints(treeOf(oracle), input.seed)) {
        same.differs = { ...input, detail: "it differs" };
        measured.failure = { side: "candidate", stage: "same", detail: "it differs" };
        return;
      }
      if (kept.includes(input)) same.met.push(input);
      else same.seeds++;
    }
  }

  report(evaluation, measured) {
    const { state } = this;
    const { events, stands } = contextEvents(state, evaluation, measured, { salt: "", here: {} });
    this.record(...events);
    if (!stands) return;
    this.record(...discoveryEvents(evaluation, measured));
    this.record(...behaviourEventsOf(state, evaluation, measured));
    const facts = {
      worker: this.worker,
      log_sha256: "",
      at: this.stamp(),
      earlier: this.receipts.get(evaluation.continues),
    };
    const result: any = resultOf(state, state.policy, evaluation, measured, facts);
    if (result.event) this.record(result.event);
    else return this.issue(evaluation.tree, result.predicate, result.unsigned);
  }

  private stamp() {
    return `${this.events.length}`.padStart(9, "0");
  }

  private issue(tree: string, predicate, unsigned?) {
    const receipt = { ...withChecks(this.state, tree, predicate), id: `receipt-${this.receipts.size}`, tree };
    this.receipts.set(receipt.id, receipt);
    this.ledger.set(tree, [...(this.ledger.get(tree) ?? []), { receipt }]);
    this.record(receiptEvent(receipt, "", unsigned));
    return receipt;
  }

  /** Pushes to main through the gate. Returns the gate's objection, if it has one. */
  push(tree: string, head = tree) {
    const { state } = this;
    const { policy, main } = state;
    const entries = this.ledger.get(tree) ?? [];
    const contexts = currentContexts(state);
    const judged: any = judgeStep({ policy, old: main, tree, entries, pinned: true, listsChecks: true, contexts });
    if (judged.cause) return judged.cause;
    const commit = `${state.moves.length + 1}`.padStart(8, "0") + tree.slice(8);
    const gone = new Set(
      this.trees
        .changes(main.tree)
        .filter((one) => !this.trees.changes(tree).includes(one))
        .map(({ name }) => name),
    );
    const lost =
      gone.size > 0 && !judged.receipt.owner?.reverts ? state.moves.filter(({ title }) => gone.has(title)) : [];
    const facts = { files: [], subject: "A step", displaced: lost.map((move) => move.commit) };
    this.record(...moveEvents(state, policy, { commit, tree, parents: [main.commit, head] }, judged.receipt, facts));
  }

  /** Does one of the merge train's tasks. */
  perform(task) {
    const { pr, base } = task;
    if (task.is === "build")
      return this.record({ type: "car_built", pr: pr.id, base: base.tree, ...this.trees.car(base, pr) });
    if (task.is === "reopen") return this.record({ type: "pr_ready", pr: pr.id });
    if (task.is === "refuse") return this.record(refusalEvent(this.state, pr, task));
    const { tree, receipt } = task.judged.measurement;
    const [change, earlier] = [landingChange(this.state, task), this.receipts.get(receipt)];
    if (change) this.issue(tree, repeated(earlier, change(earlier), this.stamp()));
    const objection = this.push(tree, pr.commit);
    if (objection) throw new Error(`the gate refused the train's landing: ${objection}`);
  }

  /** Makes `change` a ready pull request, in place of the lane's earlier one. */
  open(change: Change, on: string, lane: string) {
    const { state } = this;
    const [pr, earlier] = [state.prs.length + 1, state.ready.get(lane)?.pr];
    const { tree } = this.trees.with(on, [change]);
    const commit = `f${`${pr}`.padStart(7, "0")}${tree.slice(8)}`;
    this.record({
      type: "pr_opened",
      pr,
      lane,
      branch: `${lane}/${pr}`,
      commit,
      tree,
      title: change.name,
      hypothesis: "",
    });
    if (earlier) {
      const { merged } = this.trees.car({ tree }, earlier);
      const conflicts = merged.obstacle?.cause === "conflict" ? ["a.cost"] : [];
      this.record(replacement(state, earlier, state.prs[pr - 1], { tree: merged.tree, conflicts }));
    }
    this.record({ type: "pr_ready", pr });
    return state.prs[pr - 1];
  }
}
