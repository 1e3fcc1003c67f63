import { lostEvent } from "../../flows/sessions.ts";
import { MAIN_REF } from "../../platform/git/ref-names.ts";
import { Evaluations } from "../../queue/evaluation/evaluations.ts";
import { EvaluationHandler } from "../../queue/evaluation/handler.ts";
import { Dispatch } from "../../queue/jobs/dispatch.ts";
import { Loop, type Scheduler } from "../../queue/jobs/loop.ts";
import { SessionHandler } from "../../queue/jobs/session-handler.ts";
import { jobOf, type Transport } from "../../queue/jobs/transport.ts";
import { WorkerList } from "../../queue/jobs/worker-list.ts";
import { Merger } from "../../queue/merge/merger.ts";
import { Pulls } from "../../queue/merge/pulls.ts";
import { Signer } from "../../queue/merge/signer.ts";
import { Adoptions } from "../../queue/owner/adoptions.ts";
import { MEND_JOB, Mender } from "../../queue/owner/mender.ts";
import type { NewEvent } from "../../run/events.ts";
import { findLane } from "../../run/lookups.ts";
import { isPreparing } from "../../run/prepare/preparing.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Tokens } from "../../run/store/tokens.ts";
import { Refusal } from "../../text/errors.ts";

/** The parts of the server that act on a run. The forge's routes call them. */
export class Engine {
  readonly signer: Signer;
  readonly pulls: Pulls;
  readonly evaluations: Evaluations;
  readonly sessions: SessionHandler;
  readonly merger: Merger;
  readonly adoptions: Adoptions;
  readonly loop: Loop;
  readonly dispatch: Dispatch;
  readonly workers: WorkerList;
  /** The jobs that the server does itself, beside the merge train's, by id. */
  readonly ownJobs = new Map<string, (signal: AbortSignal) => Promise<void>>([
    [MEND_JOB, (signal): Promise<void> => new Mender(this.run, this.adoptions).perform(signal)],
  ]);

  constructor(
    readonly run: Runtime,
    readonly tokens: Tokens,
    transport: Transport,
    scheduler: Scheduler,
  ) {
    this.signer = new Signer(run);
    this.pulls = new Pulls(run, this.signer);
    this.evaluations = new Evaluations(run);
    this.sessions = new SessionHandler(run);
    this.merger = new Merger(run, this.signer, this.pulls);
    this.adoptions = new Adoptions(run, this.evaluations, this.pulls);
    this.loop = new Loop(run, transport, scheduler);
    const handler = new EvaluationHandler(run, this.signer, this.evaluations);
    this.dispatch = new Dispatch(run, this.loop, tokens, this.sessions, handler);
    this.workers = new WorkerList(run, this.loop);
  }

  /**
   * After a start: journals what happened in Git that the journal missed, and closes the sessions of a server that
   * died.
   */
  async recover(): Promise<void> {
    this.signer.contexts.tellGate();
    await this.signer.catchUp();
    // The server may have died just after it moved main to a preparer's commit, and before it journalled that.
    if (isPreparing(this.run.state)) await this.run.git.run(["update-ref", MAIN_REF, this.run.state.main.commit]);
    await this.pulls.sync();
    this.run.recordAll(
      [...this.run.state.sessions.values()].map((session) => lostEvent(session, "the server died during it")),
    );
  }

  stop(now: boolean): void {
    const { stopping, ended } = this.run.state;
    if (ended || (stopping && (stopping.now || !now))) return;
    this.run.record({ type: "run_stopping", reason: "user", message: "It was asked to stop.", now });
  }

  /**
   * Refuses an action while the run is stopping, since nothing would come of it. An ended run stores the action for its
   * resume.
   */
  requireGoingOn(consequence: string): void {
    const { stopping, ended, id } = this.run.state;
    if (stopping && !ended)
      throw new Refusal(`The run is stopping, so ${consequence}. Once it has ended: pfc run --resume ${id}`);
  }

  /** Asks for an audit of the named lanes, or of all. Returns their names. `along` is journalled with it. */
  requestReview(names: string[], reason: string, ...along: NewEvent[]): string[] {
    const { state } = this.run;
    const { flow } = state.settings;
    if (!state.flow.audits)
      throw new Refusal(
        `Only the mission flow has audits, and this run's is ${flow}. To tell the lanes something: pfc steer TEXT`,
      );
    this.requireGoingOn("no audit would start");
    const targets =
      names.length > 0 ? [...new Set(names.map((name) => findLane(state, name).name))] : [...state.lanes.keys()];
    this.run.record({ type: "review_requested", targets, reason }, ...along);
    return targets;
  }

  /** Merging signs and pushes, so its job runs here and not on a worker. */
  readonly merge = async (ticket: string): Promise<void> => {
    const lease = this.loop.grant(jobOf(ticket), "server");
    if (!lease) return;
    const { id } = lease.job;
    const work = this.ownJobs.get(id)?.(lease.signal) ?? this.merger.perform(id);
    await work.catch(this.run.crash);
    this.loop.release(lease);
  };
}
