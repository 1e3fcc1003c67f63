import { bellCurve, normal, seeded } from "../../bench/noise-model.ts";
import { endEvents, startEvent } from "../../flows/sessions.ts";
import { nextSteps } from "../../queue/jobs/next-steps.ts";
import { MEND_JOB, stepsInDoubt } from "../../queue/owner/mender.ts";
import { planTrain } from "../../queue/train/train.ts";
import { keepsOracle, oracleOf } from "../../run/judging/same.ts";
import { Settings } from "../../settings/settings.ts";
import { RUN_MS, Simulation } from "./simulation.ts";
import { type Change, START } from "./trees.ts";

/** A simulation whose slots, reviewer and owner work on a fake clock. */
export class Night extends Simulation {
  runs = 0;
  readonly running = new Map<number, { from: number; until: number; measured: any }>();
  /** How the reviewer's next session ends. Each takes as long as one run. */
  reviewer = (changes: Change[]): object => ({
    outcome: "ok",
    reply: JSON.stringify({ verdict: changes.some(({ cheats }) => cheats) ? "veto" : "pass", reason: "I read it" }),
  });
  private reviewEnds = Number.POSITIVE_INFINITY;
  private readonly slots: number;
  private readonly noise: number;
  /** The machine's next error, as a factor. With `random`, the seed alone sets it. */
  private readonly speed: () => number;
  private readonly builds: { noise: number; ms: number };

  /** With `serial`, the train is told of one slot however many there are. Without `strict`, the run is a stored one of format 3. Other options are settings. */
  constructor({
    slots = 1,
    noise = 0,
    seed = 0,
    serial = false,
    start = 1000,
    reviewed = false,
    random = false,
    strict = true,
    machine = bellCurve(noise),
    builds,
    settings: given,
    ...more
  }: any = {}) {
    const settings = {
      flow: "git-pr",
      eval: "x",
      goal: "min",
      decide_time: "5m",
      eval_concurrency: serial ? 1 : slots,
    };
    super(
      Settings.parse({
        ...settings,
        agents: reviewed ? ["reviewer=cmd/reviewer"] : [],
        ...more,
        ...given,
        ...(builds && { setup: "make" }),
      }),
      reviewed ? { reviewer: { cli: "cmd", model: "reviewer" } } : {},
      seed,
      start,
      strict,
    );
    Object.assign(this, { slots, noise, builds, speed: random ? undefined : machine(this.random) });
    this.finish();
    this.runs = 0;
  }

  override run(tree: string, order, seed: number) {
    const { score, metrics } = super.run(tree, order, seed);
    if (score === null || order.holdout) return { score, metrics };
    const factor = this.speed?.() ?? 1 + this.noise * normal(seeded(seed + 7919 * Number(tree)));
    const noisier = this.trees.changes(tree).at(-1)?.noisier ?? 1;
    return { score: score * (1 + noisier * (factor - 1)), metrics };
  }

  override build() {
    return { digest: `${this.random()}`, factor: 1 + this.builds.noise * normal(this.random), ms: this.builds.ms };
  }

  /** With `evaluated`, its lane has had it measured first. Returns the pull request. */
  submit(change: Change, { on = this.state.main.tree, lane = change.name, evaluated = false } = {}) {
    if (evaluated) this.evaluate(change, on, lane);
    return this.open(change, on, lane);
  }

  /** As `pfc evaluate`, but it takes no time. Returns the tree. */
  evaluate(change: Change, on = this.state.main.tree, lane = change.name) {
    const { lastEvaluation, main, evaluations } = this.state;
    const work = this.trees.with(on, [change]);
    const facts = {
      purpose: "lane",
      lane,
      ...work,
      work: work.tree,
      base_score: this.trees.score(on),
      screened: main.commit,
    };
    this.record({ type: "evaluation_requested", evaluation: lastEvaluation + 1, ...facts });
    const evaluation = evaluations.get(lastEvaluation + 1);
    this.report(evaluation, this.measure(evaluation));
    return work.tree;
  }

  /** The owner asks for main to have exactly `changes`. It lands as time passes. */
  adopt(changes: Change[], reverts?: any, rescores = false) {
    const { lastEvaluation, main } = this.state;
    const request = {
      ...this.trees.with(START, changes),
      against: { commit: main.commit, tree: main.tree },
      owner: { rescores, reverts, keeps_oracle: keepsOracle(this.state, reverts?.commits) },
    };
    this.record(
      { type: "owner_step_requested" },
      { type: "evaluation_requested", evaluation: lastEvaluation + 1, purpose: "adoption", ...request },
    );
    return this;
  }

  revert(pr) {
    const kept = this.trees.changes(this.state.main.tree).filter(({ name }) => name !== pr.title);
    return this.adopt(kept, { commits: [pr.landed], reason: "It is unsafe" });
  }

  /** As the server's mender does it, but the search takes no time. */
  private mend() {
    const { state, trees } = this;
    const oracle = oracleOf(state).tree;
    const [kept, wrong] = [[...trees.changes(oracle)], []];
    for (const change of trees.changes(state.main.tree).filter((one) => !kept.includes(one))) {
      const { tree } = trees.with(START, [...kept, change]);
      const differs = state.behaviour.kept.some(({ seed }) => trees.prints(tree, seed) !== trees.prints(oracle, seed));
      (differs ? wrong : kept).push(change);
    }
    const commits = stepsInDoubt(state, oracleOf(state))
      .filter(({ tree }) => wrong.includes(trees.changes(tree).at(-1)))
      .map(({ commit }) => commit);
    this.adopt(kept, { commits, reason: "It differs", by_pfc: true });
  }

  main() {
    return this.trees
      .changes(this.state.main.tree)
      .map(({ name }) => name)
      .sort();
  }

  private begin(job) {
    if (job.kind === "session") {
      this.reviewEnds = this.now + RUN_MS;
      return this.record(startEvent(this.state, job, "worker"));
    }
    const measured = this.measure(this.state.evaluations.get(job.evaluation));
    this.running.set(job.evaluation, {
      from: this.now,
      until: this.now + measured.executions.reduce((sum, { ms }) => sum + ms, 0),
      measured,
    });
  }

  private endReview(result?: object) {
    const { sessions, review, receipts } = this.state;
    this.reviewEnds = Number.POSITIVE_INFINITY;
    const had = this.trees.changes(this.state.main.tree);
    const answer = () =>
      this.reviewer(this.trees.changes(receipts.get(review.receipt).tree).filter((one) => !had.includes(one)));
    for (const session of [...sessions.values()])
      this.record(...endEvents(this.state, session, { kind: "session", ...(result ?? answer()) } as any));
  }

  private end(id: number, measured) {
    const evaluation = this.state.evaluations.get(id);
    const receipt = this.report(evaluation, measured);
    if (!evaluation.owner || this.state.evaluations.has(id)) return;
    if (receipt) this.push(receipt.tree);
    this.record({ type: "owner_step_ended" });
  }

  /** Does all that takes no time. Returns when something next happens. */
  settle() {
    const { state } = this;
    for (let round = 0; round < 10_000; round++) {
      if (state.ended) return Number.POSITIVE_INFINITY;
      const { events, jobs, wakeAt, over } = nextSteps(state, this.now);
      for (const [id, { from }] of this.running) {
        if (state.evaluations.get(id)?.running) continue;
        this.runs += (this.now - from) / RUN_MS;
        this.running.delete(id);
      }
      const [next] = jobs
        .filter((job) =>
          job.kind === "session"
            ? !state.sessions.has(job.id)
            : job.kind === "evaluation" && !this.running.has(job.evaluation) && this.running.size < this.slots,
        )
        .sort((one, other) => one.priority - other.priority);
      if (events.length > 0) this.record(...events);
      else if ([...state.sessions.keys()].some((id) => !jobs.some((job) => job.id === id)))
        this.endReview({ outcome: "interrupted" });
      else if (over) this.record({ type: "run_ended", ...state.stopping });
      else if (jobs.some(({ id }) => id === MEND_JOB) && state.ownerSteps === 0) this.mend();
      else if (jobs.some(({ kind, id }) => kind === "merge" && id !== MEND_JOB))
        this.perform(planTrain(state).tasks[0]);
      else if (next) this.begin(next);
      else return Math.min(wakeAt, this.reviewEnds, ...[...this.running.values()].map(({ until }) => until));
    }
    throw new Error("the train never settles");
  }

  /** Lets time pass, up to `end` or until nothing is left to do. */
  finish(end = Number.POSITIVE_INFINITY) {
    for (let next = this.settle(); next <= end && Number.isFinite(next); next = this.settle()) {
      this.now = next;
      const [id, done] = [...this.running].find(([, { until }]) => until <= next) ?? [];
      if (done) this.end(id, done.measured);
      else if (this.reviewEnds <= next) this.endReview();
    }
    if (Number.isFinite(end)) this.now = end;
    return this;
  }

  /** Lets time pass until `holds`. */
  until(holds: () => unknown) {
    for (let steps = 0; !holds(); steps++) {
      if (steps > 100_000) throw new Error(`it never came about: ${holds}`);
      this.finish(this.now + RUN_MS / 2);
    }
    return this;
  }

  /** The server dies or has ended, and is resumed. */
  crash(more = {}) {
    const { task, settings, cast } = this.state;
    this.endReview({ outcome: "interrupted" });
    this.record({ type: "run_resumed", task, settings: { ...settings, ...more }, cast });
    return this;
  }
}
