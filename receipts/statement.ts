import * as z from "zod";
import { ScoreFormat } from "../score/reading/format.ts";
import { Calibration, Comparison, GuardTest, Isolation, Metrics, Side } from "../score/schemas.ts";
import { Check } from "./checks.ts";
import { Policy } from "./policy.ts";

export const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
export const RECEIPT_TYPE = "urn:pfc:receipt:v1";
export const POLICY_TYPE = "urn:pfc:policy:v1";

export const ObjectId = z.string().regex(/^[0-9a-f]{40}$/, "expected a full Git object id");
export const Revision = z.object({ commit: ObjectId, tree: ObjectId });
export type Revision = z.infer<typeof Revision>;

export const Stage = z.enum(["setup", "check", "same", "eval", "score"]);
export type Stage = z.infer<typeof Stage>;

/** A failure that was not taken as final. */
export const Retry = z.object({ side: Side, stage: Stage });
export type Retry = z.infer<typeof Retry>;

/** What the owner meant by an adoption. */
export const OwnerChange = z.object({
  /** The step changes the evaluator, so scores from before and after it do not compare. */
  rescores: z.boolean(),
  /** The steps of main that it takes out for good, and why. */
  reverts: z
    .object({
      commits: z.array(ObjectId),
      reason: z.string(),
      /** pfc took them out by itself, because they make main behave differently from the baseline. */
      by_pfc: z.literal(true).optional(),
    })
    .optional(),
  /** The step only takes merges out, so behaviour is still compared with the same commit as before. */
  keeps_oracle: z.literal(true).optional(),
  /** Reverted steps that it brings back. */
  restores: z.array(ObjectId).optional(),
});
export type OwnerChange = z.infer<typeof OwnerChange>;

/** One command that a worker ran. */
export const Execution = z.object({
  side: Side,
  stage: Stage,
  exit_code: z.int(),
  ms: z.number(),
  score: z.number().optional(),
  /** The `PFC_SEED` that it got. */
  seed: z.int().optional(),
  cpu_ms: z.number().optional(),
  /** In a calibration, a digest of what setup had made for it. */
  build: z.string().optional(),
  /** In a receipt, only the guarded ones. */
  metrics: Metrics.optional(),
  isolation: Isolation.optional(),
});
export type Execution = z.infer<typeof Execution>;

/** A file that an evaluator left in `PFC_OUT`. */
export const OutputFile = z.object({
  path: z.string().refine((path) => !/^\/|(^|\/)\.\.(\/|$)|\0/.test(path), "must stay in its folder"),
  bytes: z.int(),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
});

/** `left_out` names those that could not be kept, each with the reason. `lost` counts the plain files among them. */
export const Outputs = z.object({
  files: z.array(OutputFile),
  left_out: z.array(z.string()),
  lost: z.int().optional(),
});
export type Outputs = z.infer<typeof Outputs>;

/** The kinds of failure that are not retried at once. */
export const FailureKind = z.object({
  timed_out: z.boolean().optional(),
  gave_up: z.boolean().optional(),
  /** The folder in which the sandbox refused a write. */
  refused_write: z.string().optional(),
});
export type FailureKind = z.infer<typeof FailureKind>;

export const ReceiptKind = z.enum(["baseline", "calibration", "measurement", "adoption", "custom", "confirmation"]);
export type ReceiptKind = z.infer<typeof ReceiptKind>;

export const Predicate = z.object({
  run: z.string(),
  policy: z.string(),
  /** A digest of the linked data and the outside files that its commands had. Left out if there were none. */
  context: z.string().optional(),
  kind: ReceiptKind,
  commit: ObjectId,
  lane: z.string().optional(),
  evaluation: z.int(),
  /** The receipt whose samples this one repeats, with a verdict against a newer main. */
  reuses: z.string().optional(),
  /** The receipt whose samples this one starts with, and adds to. */
  continues: z.string().optional(),
  /** The receipts of the single runs, this tree's and main's, that its verdict rests on. */
  pooled: z.array(z.string()).optional(),
  calibration: Calibration.optional(),
  command: z.string(),
  score: z.number().nullable(),
  samples: z.array(z.number()),
  format: ScoreFormat.optional(),
  /** The median of each named metric. Beside hidden data, only of the guarded ones. */
  metrics: Metrics.optional(),
  /** What guards against the baseline refer to. */
  baseline_metrics: Metrics.optional(),
  /** The guards on patterns, as the comparison with `main` found them. */
  guard_tests: z.array(GuardTest).optional(),
  /** A build started from what setup had made for another tree, so this receipt never opens the gate. */
  incremental: z.literal(true).optional(),
  /** On every verdict that the gate may act on, since format 3. */
  checks: z.array(Check).optional(),
  /** What format 2 had in place of `checks`. It is `given` once the holdout and the reviewer have let the tree through. */
  clearance: z.enum(["pending", "given"]).optional(),
  failed: Stage.optional(),
  retried: z.array(Retry).optional(),
  executions: z.array(Execution),
  /** How lanes were kept from the last run. Left out when the score has no noise. */
  isolation: Isolation.optional(),
  log_sha256: z.string(),
  worker: z.string(),
  sandbox: z.enum(["bwrap", "seatbelt", "container", "none"]),
  /** Where its commands ran, if not on the worker itself, and the digest of their image. */
  place: z.string().optional(),
  image: z.string().optional(),
  /**
   * What the last run left in `PFC_OUT`. If it ran beside hidden data, even the file names are secret, so only a digest
   * of the list is here.
   */
  outputs: z.array(OutputFile).optional(),
  outputs_sha256: z.string().optional(),
  at: z.string(),
  /** The main that this tree was compared with, or that an adoption replaces. */
  main: Revision.extend({
    score: z.number(),
    samples: z.array(z.number()),
    metrics: Metrics.optional(),
    context: z.string().optional(),
  }).optional(),
  verdict: Comparison.optional(),
  /** On every adoption since format 2. */
  owner: OwnerChange.optional(),
});
export type Predicate = z.infer<typeof Predicate>;

const Subject = z.tuple([z.object({ name: z.string(), digest: z.object({ gitTree: ObjectId }) })]);

export const ReceiptStatement = z.object({
  _type: z.literal(STATEMENT_TYPE),
  subject: Subject,
  predicateType: z.literal(RECEIPT_TYPE),
  predicate: Predicate,
});

export const SignedPolicy = z.object({
  run: z.string(),
  baseline: Revision,
  policy: Policy,
  /** Every landing must list its checks. Runs from before format 3 lack this. */
  lists_checks: z.literal(true).optional(),
});
export type SignedPolicy = z.infer<typeof SignedPolicy>;

export const PolicyStatement = ReceiptStatement.extend({
  predicateType: z.literal(POLICY_TYPE),
  predicate: SignedPolicy,
});

/** A receipt whose signature has been checked. Its id is the SHA-256 of the signed statement. */
export interface Receipt extends Predicate {
  id: string;
  tree: string;
}
