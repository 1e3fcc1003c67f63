import { Refusal } from "../../platform/errors.ts";
import { violationBetween } from "../../receipts/path-rules.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Predicate, Revision } from "../../receipts/statement.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { LIMITS } from "../../run/limits.ts";
import { verdictKey } from "../../run/lookups.ts";
import { isGated } from "../../run/settings.ts";
import type { Measurement } from "../../run/state.ts";
import type { Notary } from "../notary.ts";
import type { Runtime } from "../runtime.ts";
import { exactVerdict, KINDS } from "./rules.ts";

/** The machine kept failing, so nothing is known of the tree. */
export class Unmeasured extends Refusal {}

/** Answers what a tree scores and whether it beats main: from what is known, or else by asking for an evaluation. */
export class Evaluations {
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
  private async reissue({ tree, receipt }: Measurement, change: Partial<Predicate>): Promise<Measurement> {
    const earlier = await this.notary.read(tree, receipt);
    if (!earlier) throw new Error(`receipt ${receipt} is missing from the ledger`);
    const { id, tree: _, ...predicate } = earlier;
    return this.notary.issue(tree, { ...predicate, ...change, reuses: id, at: new Date().toISOString() });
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
