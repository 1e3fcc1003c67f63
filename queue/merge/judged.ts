import type { Revision } from "../../receipts/statement.ts";
import type { Measurement } from "../../run/state.ts";
import type { Comparison } from "../../score/schemas.ts";

/** What a tree is held against: main, or the car ahead of it. */
export type Base = Revision & { score: number | null };

/** A tree with a verdict. `pooled` names the receipts whose runs the verdict draws on. */
export type Judged = { is: "judged"; measurement: Measurement; verdict: Comparison; pooled?: string[] };
