import { fold, resolveSettings } from "../../flows/registry.ts";
import { schedule } from "../../flows/schedule.ts";
import { endEvents, startEvent } from "../../flows/sessions.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import { sha256 } from "../../platform/sha256.ts";
import { applyEvent } from "../../run/fold.ts";
import { readPairs } from "../../settings/input.ts";

/** The real scheduler and reducers on a fake clock, for sessions. Every tree scores what `score` says. */
export class Sessions {
  now = 0;
  score = 300;
  readonly events: any[] = [];
  readonly state;

  constructor(pairs = "") {
    const settings = resolveSettings(
      readPairs([`agents=cmd/agent,lanes=1,plan=true,eval=x,goal=min,repeats=1${pairs && `,${pairs}`}`]),
    );
    const start = {
      settings,
      strict: true,
      cast: castAgents(settings),
      workspace: { subdir: "", submodules: [] },
      baseline: { commit: "start", tree: "start" },
    };
    this.events.push({ seq: 1, elapsed_ms: 0, type: "run_started", run_id: "run", task: "Lower the cost.", ...start });
    this.state = fold(this.events);
  }

  record(...drafts: any[]) {
    for (const draft of drafts) {
      this.events.push({ seq: this.events.length + 1, at: "", elapsed_ms: this.now, ...draft });
      applyEvent(this.state, this.events.at(-1));
    }
    return this;
  }

  /** Lets time pass until a session starts, and returns it. Undefined if none will before `end`. */
  start(end = Number.POSITIVE_INFINITY) {
    for (;;) {
      const { events, jobs, over, wakeAt } = schedule(this.state, this.now);
      const job: any = jobs.find(({ id }) => !this.state.sessions.has(id));
      if (events.length > 0) this.record(...events);
      else if (over) return void this.record({ type: "run_ended", ...this.state.stopping });
      else if (job?.kind === "evaluation") {
        const { id, purpose, commit, tree, lane } = this.state.evaluations.get(job.evaluation);
        const kind = purpose === "baseline" ? purpose : "measurement";
        this.record({
          type: "receipt_issued",
          receipt: `receipt-${id}`,
          evaluation: id,
          kind,
          commit,
          tree,
          lane,
          score: this.score,
          samples: [this.score],
        });
      } else if (job) return this.record(startEvent(this.state, job, "worker")).state.sessions.get(job.id);
      else if (wakeAt >= end) return undefined;
      else this.now = wakeAt;
    }
  }

  end(session, { usd = 0, ms = 1000, reply, ...result }: any = {}) {
    this.now += ms;
    if (usd) this.record({ type: "spent", session: session.id, payer: "lane", model: "model", usd });
    const lanes = [...this.state.lanes.keys()].map((lane) => ({
      lane,
      mission: { title: `Idea of ${lane}`, objective: "Try it.", success_criteria: ["It merges"] },
    }));
    const usual = session.purpose === "plan" ? { lanes } : { status: "progress", summary: "Went on." };
    return this.record(
      ...endEvents(this.state, session, {
        kind: "session",
        outcome: "ok",
        reply: JSON.stringify({ ...usual, ...reply }),
        ...result,
      }),
    );
  }

  /** Runs the next session to its end. */
  play(result = {}) {
    return this.end(this.start(), result);
  }

  /** Ends sessions alike until the run does. Returns how many there were. */
  playOut(result = {}, most = 200) {
    for (let played = 0; played < most; played++) {
      const session = this.start();
      if (!session) return played;
      this.end(session, result);
    }
    return most;
  }

  /** A lane has a commit measured, as with `pfc evaluate`. */
  measure(title: string, score: number | null, { lane = "lane-1", metrics = undefined } = {}) {
    const evaluation = this.state.lastEvaluation + 1;
    const commit = sha256(`${evaluation}`).slice(0, 40);
    const facts = { evaluation, lane, commit, tree: commit };
    const failure = score === null ? { stage: "eval", detail: "it broke" } : undefined;
    return this.record(
      {
        type: "evaluation_requested",
        purpose: "lane",
        ...facts,
        change: { commit, title },
        base_score: this.state.main.score,
      },
      {
        type: "receipt_issued",
        kind: "measurement",
        receipt: `receipt-${evaluation}`,
        ...facts,
        score,
        samples: [score],
        metrics,
        failure,
      },
    );
  }

  /** A pull request is decided: merged at `score`, or else refused. */
  decide(title: string, score?: number, lane = "lane-1") {
    const pr = this.state.prs.length + 1;
    const commit = sha256(`pr ${pr}`).slice(0, 40);
    const step = { pr, lane, title, commit, tree: commit, score, receipt: "receipt" };
    this.record({ type: "pr_opened", ...step, branch: `${lane}/${pr}`, hypothesis: "It does less work." });
    if (score === undefined)
      return this.record({
        type: "pr_refused",
        pr,
        cause: "worse",
        reason: "it is no improvement: 310 against main's 300",
        score: 310,
      });
    const lists = { files: ["a.cost"], evaluator_files: [], displaced: [] };
    return this.record(
      { type: "main_moved", ...step, ...lists, how: "merge" },
      { type: "pr_merged", ...step, reason: "it is better" },
    );
  }

  resume(more = {}) {
    const { task, settings, cast } = this.state;
    return this.record({ type: "run_resumed", task, settings: { ...settings, ...more }, cast });
  }
}
