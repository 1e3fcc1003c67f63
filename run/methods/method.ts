import type { Policy } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Sampling } from "../../score/deciding/sampling.ts";
import type { Comparison } from "../../score/schemas.ts";
import type { EvaluationRequest } from "../events.ts";
import type { Evaluation, Measurement, Queued, State } from "../state.ts";

// The interface of judging. Each other file here is one way to judge, and registry.ts picks the one that a run needs.

/** What a tree is held against: main, or the car ahead of it. */
export type Base = Revision & { score: number | null };

/** A tree with a verdict. `pooled` names the receipts whose runs the verdict draws on. */
export type Judged = { is: "judged"; measurement: Measurement; verdict: Comparison; pooled?: string[] };

/** What to measure next. There are no `requests` while only the base's score is lacking. */
export type Wanted<Request = EvaluationRequest> = {
  is: "wanted";
  requests: Request[];
  /** Runs that may not be needed, for slots that are free. */
  spare?: Request[];
  /** The tree has beaten its base already, and these runs only confirm that. */
  ahead?: boolean;
};

/** The verdict so far, or what to run next. A request is for the tree itself, unless it names another. */
export type Standing = Judged | Wanted<Partial<EvaluationRequest>>;

export interface Method {
  applies(state: State): boolean;
  /** How a tree that has no signed verdict yet stands against its base. Without an answer, it is run beside that base. */
  assess?(contest: { state: State; policy: Policy; queued: Queued; tree: string; base: Base }): Standing | undefined;
  /** Which runs a worker makes for an evaluation. Without an answer, one. */
  sampling(state: State, policy: Policy, evaluation: Evaluation): Sampling | undefined;
}
