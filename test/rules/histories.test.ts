import { expect, test } from "vitest";
import { briefOf } from "../../flows/brief.ts";
import { fold } from "../../flows/registry.ts";
import { endEvents, lostEvent, startEvent } from "../../flows/sessions.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import { promptOf } from "../../lanes/prompt.ts";
import { nextSteps } from "../../queue/jobs/next-steps.ts";
import { planTrain } from "../../queue/train/train.ts";
import { Settings } from "../../settings/settings.ts";
import { Simulation } from "../support/simulation.ts";
import { SOAKING } from "../support/soak.ts";
import { START as ID } from "../support/trees.ts";

const MISSION = { title: "t", objective: "o", success_criteria: [] };

/** The real flows and reducers, with random workers, users and crashes around them, on a fake clock. */
class History extends Simulation {
  readonly accepted = new Set<string>();
  decision;
  padding = "";

  constructor(seed: number, given: object) {
    const settings = Settings.parse({
      eval_concurrency: 1 + (seed % 3),
      agents: "cmd/a",
      lanes: 1 + (seed % 4),
      max_turns_without_outcome: 3,
      rounds: 50,
      ...given,
    });
    super(settings, castAgents(settings), seed);
    this.settle();
  }

  pick<T>(...options: T[]): T {
    return options[Math.floor(this.random() * options.length)];
  }

  record(...drafts: any[]) {
    for (const draft of drafts) {
      this.check(draft);
      super.record(draft);
    }
  }

  must(holds: unknown, what: string) {
    if (!holds)
      throw new Error(
        `${what}, after ${JSON.stringify(this.events.slice(-12).map(({ type, lane, session }) => [type, lane ?? session]))}`,
      );
  }

  check(event) {
    const { sessions, audit } = this.state;
    if (event.type === "turn_started") {
      this.must(![...sessions.values()].some(({ lane }) => lane === event.lane), "a lane has two turns at once");
      const last = this.events.findLast(
        ({ type, lane, outcome }) => type === "turn_ended" && lane === event.lane && outcome !== "rate_limited",
      );
      this.must(event.role.endsWith(last?.role.endsWith("_a") ? "_b" : "_a"), "actors do not alternate");
      this.must(!audit?.targets.includes(event.lane), "a target takes a turn");
    }
    if (event.type === "audit_decided") {
      const asked = this.events.findLast(({ type }) => type === "audit_opened" || type === "audit_revised");
      const began = this.events.findLast(({ type }) => type === "session_started");
      this.must(
        asked.audit === event.audit && asked.revision === event.revision && began.seq > asked.seq,
        "a stale verdict applies",
      );
      for (const { lane, verdict } of event.lanes) {
        const offered = this.state.lanes.get(lane).deliverable;
        if (verdict === "accept" && offered) this.accepted.add(offered.id);
      }
    }
    if (event.type === "main_moved") {
      const { main, prs } = this.state;
      this.must(event.score === this.trees.score(event.tree) && event.score < main.score, "main does not improve");
      this.must(prs[event.pr - 1].state === "ready", "a pull request that is not ready lands");
    }
    if (event.type === "integration_ended")
      this.must(
        !this.events.some(({ type, deliverable }) => type === event.type && deliverable === event.deliverable),
        "an item ends twice",
      );
  }

  settle() {
    for (let round = 0; ; round++) {
      this.must(round < 100, "the flow never settles");
      this.decision = nextSteps(this.state, this.now);
      if (this.decision.events.length === 0) break;
      this.record(...this.decision.events);
    }
    const { jobs, over, wakeAt } = this.decision;
    this.must(
      over || jobs.length > 0 || this.state.sessions.size > 0 || wakeAt < Number.POSITIVE_INFINITY,
      "nothing is pending, and the run is not over",
    );
    this.must(
      !over || this.state.stopping.now || this.state.ready.size === 0,
      "the run ends with a pull request undecided",
    );
    const queued = this.state.integrations.map(({ deliverable }) => deliverable.id);
    this.must(
      queued.length === this.accepted.size && queued.every((id) => this.accepted.has(id)),
      "an accepted item is lost or doubled",
    );
  }

  replyOf({ purpose, revision }, calm: boolean) {
    const { lanes, audit } = this.state;
    if (purpose === "plan")
      return {
        lanes: [...lanes.keys()].map((lane) => ({ lane, mission: { ...MISSION, title: lane } })),
        evaluator: { eval: "x", goal: "min" },
      };
    if (purpose === "turn") {
      const status = calm
        ? "progress"
        : this.pick(
            "progress",
            "progress",
            "progress",
            "deliverable_ready",
            "deliverable_ready",
            "no_result",
            "blocked",
            "done",
          );
      return { status, summary: `s${this.padding}`, share: this.padding, changes: [this.padding] };
    }
    const verdict = () => (calm ? "accept" : this.pick("continue", "redirect", "accept", "accept"));
    // A stale coordinator may even guess the new revision.
    return {
      audit_id: audit?.id,
      revision: this.pick(revision, audit?.revision),
      lanes: audit?.targets.map((lane) => ({ lane, reason: "r", verdict: verdict(), replacement: MISSION })),
    };
  }

  end(session, calm: boolean) {
    const wanted = this.decision.jobs.some(({ id }) => id === session.id);
    const outcome = calm
      ? "ok"
      : this.pick("ok", "ok", "ok", "ok", "ok", "failed", "rate_limited", wanted ? "ok" : "interrupted");
    const reply = !calm && this.random() < 0.1 ? "nonsense" : JSON.stringify(this.replyOf(session, calm));
    const [on, change] = [
      this.pick(ID, this.state.main.tree),
      { name: `${this.events.length}`, cost: this.pick(-9, -3, 0, 4) },
    ];
    const saved = { ...this.trees.with(on, [change]), head: ID };
    if (session.lane && this.state.flow.gated && !calm && this.random() < 0.6) this.open(change, on, session.lane);
    this.record(...endEvents(this.state, session, { kind: "session", outcome, reply, saved }));
  }

  /** One job starts or ends, or else time passes until the next deadline. */
  work(calm: boolean) {
    const job = this.pick(
      ...this.decision.jobs.filter(({ id }) => !this.state.sessions.has(id)),
      ...this.state.sessions.values(),
    ) as any;
    if (!job) this.now = this.decision.wakeAt;
    else if (!job.kind) this.end(job, calm);
    else if (job.kind === "session") this.record(startEvent(this.state, job, "worker"));
    else if (job.kind === "merge") this.perform(planTrain(this.state).tasks.find(({ id }) => id === job.id));
    else {
      const evaluation = this.state.evaluations.get(job.evaluation);
      this.report(evaluation, this.measure(evaluation));
    }
  }

  resume() {
    const { task, settings, cast, sessions } = this.state;
    this.record(...[...sessions.values()].map((session) => lostEvent(session, "crash")), {
      type: "run_resumed",
      task: this.random() < 0.1 ? `${task}!` : task,
      settings,
      cast,
    });
  }

  step() {
    const [dice, lane] = [this.random(), this.pick<string>(...this.state.lanes.keys())];
    const auditing = this.state.settings.flow === "mission";
    if (this.decision.over || dice < 0.02) this.resume();
    else if (dice < 0.03)
      this.record({ type: "run_stopping", reason: "user", message: "", now: this.pick(true, false) });
    else if (dice < 0.2) this.now += this.pick(1000, 1000, 70_000, 3 * 3_600_000);
    else if (dice < 0.23 && auditing) this.record({ type: "review_requested", targets: [lane], reason: "" });
    else if (dice < 0.28 && auditing)
      this.record({ type: "external_event", id: `${dice}`, kind: "progress", summary: "", evidence: [], lanes: [] });
    else this.work(false);
    this.settle();
  }

  /** With the bad luck over, every lane must get turns again, and every accepted item must be decided. */
  calmDown() {
    this.resume();
    // A lane that rests needs news.
    this.record({ type: "steered", text: "Go on." });
    this.settle();
    const before = new Map<string, number>([...this.state.lanes].map(([name, { turns }]) => [name, turns]));
    const stuck = () =>
      [...this.state.lanes.values()].some(({ name, turns, held }) => turns === before.get(name) && !held) ||
      this.state.integrations.some(({ state }) => state === "queued" || state === "active");
    for (let steps = 0; stuck() && !this.decision.over && !this.state.lanes.get("lane-1").held; steps++) {
      this.must(steps < 3000, "a lane stays paused, or an item waits for ever");
      this.now += 100;
      this.work(true);
      this.settle();
    }
  }
}

const EVAL = { eval: "x", goal: "min" };

test.for<[object, string[]]>([
  [{ flow: "git-pr" }, ["lane_held", "planned", "pr_merged", "pr_refused", "pr_replaced", "evaluation_cancelled"]],
  [{ flow: "chase", ...EVAL }, ["lane_held", "receipt_issued"]],
  [{ flow: "mission" }, ["audit_decided", "audit_revised", "interjected", "integration_ended"]],
  [{ flow: "mission", ...EVAL }, ["audit_decided", "audit_revised", "pr_merged", "pr_refused"]],
  [{ flow: "rounds", ...EVAL }, ["round_started", "lane_held"]],
])("random histories of %j keep every invariant", ([settings, exercised]) => {
  const seen = new Set();
  for (let seed = 0; seed < (SOAKING ? 2000 : 400); seed++) {
    const history = new History(seed, settings);
    for (let step = 0; step < 20 + (seed % 81); step++) history.step();
    history.calmDown();
    for (const { type } of history.events) seen.add(type);
    if (seed % 100 === 0) expect(fold(history.events)).toEqual(history.state);
  }
  expect([...seen]).toEqual(expect.arrayContaining(exercised));
});

test("a coordinator that only talks nonsense is given up on, and the lane goes on", () => {
  const history = new History(0, { flow: "mission" });
  const replyOf = history.replyOf.bind(history);
  history.replyOf = (session, calm) => (session.purpose === "audit" ? {} : replyOf(session, calm)) as any;
  while (history.state.lanes.get("lane-1").turns < 4) {
    history.work(true);
    history.settle();
  }
  expect(history.events.filter(({ purpose }) => purpose === "audit")).toHaveLength(9);
  expect(history.events.filter(({ type }) => type === "audit_abandoned")).toHaveLength(1);
});

test("a stream of evidence cannot starve an audit", () => {
  const history = new History(0, { flow: "mission" });
  for (let step = 0; !history.events.some(({ type }) => type === "audit_decided"); step++) {
    expect(step).toBeLessThan(50);
    history.work(true);
    history.record({ type: "external_event", id: `${step}`, kind: "progress", summary: "", evidence: [], lanes: [] });
    history.settle();
  }
  expect(history.events.filter(({ purpose }) => purpose === "audit")).toHaveLength(3);
});

test("a prompt stays bounded however long the run and however much its lanes say", () => {
  const history = new History(3, { flow: "git-pr", ...EVAL });
  history.padding = "words ".repeat(5000);
  history.record(
    { type: "lane_held", lane: "lane-1", reason: "" },
    { type: "steered", text: "the owner's oldest note" },
  );
  history.settle();
  while (history.events.length < 6000) {
    history.work(true);
    history.settle();
  }
  const prompt = promptOf(briefOf(history.state, { purpose: "turn", lane: "lane-1", turn: 1 } as any), "", "", true);
  expect(prompt.length).toBeLessThan(50_000);
  expect(prompt).toContain("the owner's oldest note");
});
