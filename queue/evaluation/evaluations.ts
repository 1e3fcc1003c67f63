import type { Policy } from "../../receipts/policy.ts";
import type { EvaluationRequest } from "../../run/events.ts";
import { FIRST_PLACE } from "../../run/fold/evaluations.ts";
import { feeds, isAwaited } from "../../run/purposes.ts";
import type { Evaluation, Measurement } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { LIMITS } from "../../settings/limits.ts";
import { Refusal } from "../../text/errors.ts";
import { isAlike, pendingLike } from "./rules.ts";

/** The machine kept failing, so nothing is known of the tree. */
export class Unmeasured extends Refusal {}

/** An evaluation is too costly to cancel if a run of main takes this long, or if it has run this long itself. */
const COSTLY_MS = { main: 2000, own: 10_000 };
const MOST_UNCLAIMED = 100;

/**
 * Asks for evaluations on behalf of callers who wait for them. One that nobody waits for any more is cancelled, unless
 * it is costly.
 */
export class Evaluations {
  private readonly callers = new Map<number, number>();
  /** Results that came after their caller had gone, for whoever asks again. */
  private unclaimed: { request: EvaluationRequest; measurement: Measurement }[] = [];

  constructor(private readonly run: Runtime) {}

  get policy(): Policy {
    const { policy } = this.run.state;
    if (!policy) throw new Refusal("This run has no evaluator. Start it with --eval to have trees measured.");
    return policy;
  }

  /** Has a tree measured, or joins the same measurement if it is under way. */
  async request(request: EvaluationRequest, signal: AbortSignal): Promise<Measurement> {
    const waiting = this.unclaimed.find((one) => isAlike(one.request, request));
    this.unclaimed = this.unclaimed.filter((one) => one !== waiting);
    if (waiting) return waiting.measurement;
    for (;;) {
      signal.throwIfAborted();
      const id = pendingLike(this.run.state, request)?.id ?? this.enqueue(request);
      this.callers.set(id, (this.callers.get(id) ?? 0) + 1);
      const measurement = await this.outcome(id, signal).finally(() => this.leave(id));
      if (measurement) return measurement;
    }
  }

  private enqueue(request: EvaluationRequest): number {
    const { evaluations, lastEvaluation } = this.run.state;
    if ([...evaluations.values()].filter(({ lane }) => lane === request.lane).length >= LIMITS.queuedEvaluations)
      throw new Refusal(`${request.lane} has ${LIMITS.queuedEvaluations} evaluations waiting already. Wait for them.`);
    this.run.record({ type: "evaluation_requested", evaluation: lastEvaluation + 1, ...request });
    return lastEvaluation + 1;
  }

  private leave(id: number): void {
    const others = (this.callers.get(id) ?? 1) - 1;
    if (others > 0) return void this.callers.set(id, others);
    this.callers.delete(id);
    const evaluation = this.run.state.evaluations.get(id);
    if (!evaluation || !isAwaited(evaluation)) return;
    const wanted = feeds(evaluation, "gate") && evaluation.place === FIRST_PLACE;
    if (!wanted && this.isCostly(evaluation)) void this.runOn(evaluation).catch(() => {});
    else this.run.record({ type: wanted ? "evaluation_handed_over" : "evaluation_cancelled", evaluation: id });
  }

  private isCostly({ running, since, lane }: Evaluation): boolean {
    const usual = this.run.state.usualRun?.ms ?? 0;
    return running && lane !== undefined && (usual >= COSTLY_MS.main || this.run.now() - since >= COSTLY_MS.own);
  }

  private async runOn(request: Evaluation): Promise<void> {
    const measurement = await this.outcome(request.id, new AbortController().signal);
    const known = this.unclaimed.some((one) => one.measurement === measurement);
    if (measurement && !known && !this.callers.has(request.id))
      this.unclaimed = [...this.unclaimed.slice(-MOST_UNCLAIMED), { request, measurement }];
  }

  /**
   * Waits for an evaluation's result. Undefined if the merge train had asked for that evaluation, and has cancelled it.
   */
  private async outcome(id: number, signal: AbortSignal): Promise<Measurement | undefined> {
    const event = await this.run.next((one) => {
      const ends =
        (one.type === "receipt_issued" && !one.reuses) ||
        one.type === "evaluation_dropped" ||
        one.type === "evaluation_timed_out" ||
        one.type === "evaluation_cancelled";
      return (ends && one.evaluation === id) || one.type === "run_ended" ? one : undefined;
    }, signal);
    if (event.type === "receipt_issued") return event;
    if (event.type === "evaluation_cancelled" || event.type === "evaluation_timed_out") return undefined;
    throw new Unmeasured(
      event.type === "evaluation_dropped"
        ? `It has no score, because ${event.reason}`
        : "The run ended before it was measured.",
    );
  }
}
