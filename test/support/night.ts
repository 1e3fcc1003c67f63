import { seeded } from "../../bench/noise-model.ts";
import { fold } from "../../flows/registry.ts";
import { exactVerdict, KINDS, samplingFor } from "../../queue/evaluation/rules.ts";
import { nextSteps } from "../../queue/jobs/next-steps.ts";
import { planTrain } from "../../queue/merge/train.ts";
import { applyEvent } from "../../run/fold.ts";

import { mean } from "../../score/gain.ts";
import { compareSides, joinSamples, sideToRun } from "../../score/sampling.ts";
import { Settings } from "../../settings/settings.ts";

/** One lane's change. `conflicts`, `breaks` and `spoils` name another that it cannot merge with, fails beside, or costs 50 beside. */
export interface Change {
  name: string;
  cost: number;
  conflicts?: string;
  breaks?: string;
  spoils?: string;
}

/** A model of Git, in which a tree is a set of changes. */
export class Trees {
  private readonly sets = new Map<string, Change[]>([["start", []]]);
  private readonly ids = new Map<string, string>();

  constructor(private readonly start = 1000) {}

  changes(tree: string) {
    return this.sets.get(tree);
  }

  with(tree: string, more: Change[]) {
    const changes = [...new Set([...this.changes(tree), ...more])];
    const key = changes
      .map(({ name }) => name)
      .sort()
      .join();
    if (key && !this.ids.has(key)) this.ids.set(key, `tree-${this.ids.size}`);
    const id = this.ids.get(key) ?? "start";
    this.sets.set(id, changes);
    return { commit: id, tree: id };
  }

  private clashes(changes: Change[], kind: "conflicts" | "breaks" | "spoils") {
    return changes.filter((one) => one[kind] && changes.some(({ name }) => name === one[kind])).length;
  }

  /** Null for a tree that fails. */
  score(tree: string) {
    const changes = this.changes(tree);
    if (this.clashes(changes, "breaks") > 0) return null;
    return changes.reduce((sum, { cost }) => sum + cost, this.start) + 50 * this.clashes(changes, "spoils");
  }

  car(base, { commit, tree }) {
    const merged = this.with(base.tree, this.changes(tree));
    const conflict = this.clashes(this.changes(merged.tree), "conflicts") > 0;
    const obstacle = conflict ? { cause: "conflict", text: "conflicts" } : undefined;
    return { merged: { ...merged, obstacle }, own: merged.tree === tree ? undefined : { commit, tree } };
  }
}

/** The events that the server's work on one of the train's tasks would give. */
export function performTask(trees: Trees, task): object[] {
  const { pr, base } = task;
  if (task.is === "build") return [{ type: "car_built", pr: pr.id, base: base.tree, ...trees.car(base, pr) }];
  if (task.is === "reopen") return [{ type: "pr_ready", pr: pr.id }];
  if (task.is === "refuse")
    return [{ type: "pr_refused", pr: pr.id, reason: task.reason, cause: task.cause, score: null }];
  const { measurement, verdict } = task.judged;
  const step = {
    commit: measurement.tree,
    tree: measurement.tree,
    score: measurement.score,
    receipt: measurement.receipt,
    pr: pr.id,
  };
  const lists = { files: [], evaluator_files: [], displaced: [] };
  return [
    { type: "main_moved", ...step, ...lists, how: "merge", lane: pr.lane, title: pr.title, verdict },
    { type: "pr_merged", ...step, reason: verdict.reason },
  ];
}

/** The real scheduler, merge train, sampling and reducers on a fake clock. One run of the evaluator takes 1,000 ms. */
export class Night {
  now = 0;
  runs = 0;
  readonly events: any[] = [];
  readonly state;
  readonly trees: Trees;
  readonly random;
  readonly running = new Map<number, { from: number; until: number; samples: any; failed: boolean }>();
  private readonly slots: number;
  private readonly noise: number;

  /** With `serial`, the train is told of one slot however many there are. */
  constructor({ slots = 1, noise = 0, seed = 0, serial = false, start = 1000, decide_time = "5m" } = {}) {
    Object.assign(this, { slots, noise, random: seeded(seed), trees: new Trees(start) });
    const settings = Settings.parse({
      flow: "git-pr",
      eval: "x",
      goal: "min",
      decide_time,
      eval_concurrency: serial ? 1 : slots,
    });
    const [baseline, workspace] = [{ commit: "start", tree: "start" }, { subdir: "" }];
    this.events.push({ seq: 1, elapsed_ms: 0, type: "run_started", settings, cast: {}, workspace, baseline });
    this.state = fold(this.events);
    this.finish();
    this.runs = 0;
  }

  record(...drafts: any[]) {
    for (const draft of drafts) {
      const event = { seq: this.events.length + 1, at: "", elapsed_ms: this.now, ...draft };
      this.events.push(event);
      applyEvent(this.state, event);
    }
  }

  /** With `evaluated`, its lane has had it measured first. Returns the pull request. */
  submit(change: Change, { on = this.state.main.tree, lane = change.name, evaluated = false } = {}) {
    const work = this.trees.with(on, [change]);
    const pr = this.state.prs.length + 1;
    if (evaluated) {
      const evaluation = this.state.lastEvaluation + 1;
      const facts = { purpose: "lane", lane, ...work, work: work.tree, base_score: this.trees.score(on) };
      this.record({ type: "evaluation_requested", evaluation, ...facts });
      this.issue(
        this.state.evaluations.get(evaluation),
        { candidate: [this.sample(work.tree)], main: [] },
        this.trees.score(work.tree) === null,
      );
    }
    this.record(
      { type: "pr_opened", pr, lane, branch: `${lane}/${pr}`, ...work, title: change.name, hypothesis: "" },
      { type: "pr_ready", pr },
    );
    return this.state.prs[pr - 1];
  }

  main() {
    return this.trees
      .changes(this.state.main.tree)
      .map(({ name }) => name)
      .sort();
  }

  private sample(tree: string) {
    const error = Math.sqrt(-2 * Math.log(this.random())) * Math.cos(2 * Math.PI * this.random());
    return this.trees.score(tree) * (1 + this.noise * error);
  }

  private begin(evaluation) {
    const { policy } = this.state;
    const sampling = samplingFor(this.state, policy, evaluation);
    const samples = { candidate: [], main: [] };
    const failed =
      this.trees.score(evaluation.tree) === null ||
      (evaluation.against && this.trees.score(evaluation.against.tree) === null);
    let taken = failed ? 2 : 0;
    for (; !failed; taken++) {
      const side = sideToRun(sampling, policy, { samples, runs: taken, ms: 1000 * taken }, this.random);
      if (!side) break;
      samples[side].push(this.sample(side === "main" ? evaluation.against.tree : evaluation.tree));
    }
    this.record({
      type: "evaluation_started",
      evaluation: evaluation.id,
      worker: "worker",
      plan: (sampling as any).plan,
    });
    this.running.set(evaluation.id, { from: this.now, until: this.now + 1000 * taken, samples, failed });
  }

  private issue({ id, purpose, commit, tree, lane, against, screened, continues, plan }, taken, failed: boolean) {
    const { state } = this;
    if (purpose === "probe") return this.record({ type: "main_probed", evaluation: id });
    if (failed && this.trees.score(tree) !== null)
      return this.record({ type: "evaluation_retried", evaluation: id, reason: "", fault: "car" });
    const before = state.measurements.find(({ receipt }) => continues && receipt === continues);
    const all = joinSamples({ candidate: before?.samples ?? [], main: before?.main_samples ?? [] }, taken);
    const samples = failed ? [] : all.candidate;
    const compared = against && !failed ? compareSides(state.policy, all, plan) : undefined;
    const exact = screened === state.main.commit ? exactVerdict(state, { samples }) : undefined;
    this.record({
      ...{
        type: "receipt_issued",
        receipt: `receipt-${id}`,
        evaluation: id,
        kind: KINDS[purpose],
        commit,
        tree,
        lane,
        continues,
      },
      ...{
        samples,
        main_samples: compared && all.main,
        main_score: compared?.main,
        run: { ms: 1000, cpu_ms: 1000 },
        score: failed ? null : (compared?.score ?? mean(samples)),
        failure: failed ? { stage: "eval", detail: "it broke" } : undefined,
      },
      against: (against ?? exact?.main)?.tree,
      verdict: compared?.verdict ?? exact?.verdict,
    });
  }

  /** Does all that takes no time. Returns when something next happens. */
  settle() {
    for (let round = 0; round < 10_000; round++) {
      const { events, jobs, wakeAt } = nextSteps(this.state, this.now);
      for (const [id, { from }] of this.running) {
        if (this.state.evaluations.get(id)?.running) continue;
        this.runs += (this.now - from) / 1000;
        this.running.delete(id);
      }
      const [next]: any[] = jobs
        .filter((job) => job.kind === "evaluation" && !this.running.has(job.evaluation))
        .sort((one, other) => one.priority - other.priority);
      if (events.length > 0) this.record(...events);
      else if (jobs.some(({ kind }) => kind === "merge"))
        this.record(...performTask(this.trees, planTrain(this.state).tasks[0]));
      else if (next && this.running.size < this.slots) this.begin(this.state.evaluations.get(next.evaluation));
      else return Math.min(wakeAt, ...[...this.running.values()].map(({ until }) => until));
    }
    throw new Error("the train never settles");
  }

  /** Lets time pass, up to `end` or until nothing is left to do. */
  finish(end = Number.POSITIVE_INFINITY) {
    for (let next = this.settle(); next <= end && Number.isFinite(next); next = this.settle()) {
      this.now = next;
      const [id, done] = [...this.running].find(([, { until }]) => until <= next) ?? [];
      if (done) this.issue(this.state.evaluations.get(id), done.samples, done.failed);
    }
    if (Number.isFinite(end)) this.now = end;
    return this;
  }

  /** The server dies, and is resumed. */
  crash() {
    const { task, settings, cast } = this.state;
    this.record({ type: "run_resumed", task, settings, cast });
  }
}
