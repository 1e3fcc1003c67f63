import * as z from "zod";
import { Policy } from "./policy.ts";

export const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
export const RECEIPT_TYPE = "urn:pfc:receipt:v1";
export const POLICY_TYPE = "urn:pfc:policy:v1";

export const ObjectId = z.string().regex(/^[0-9a-f]{40}$/, "expected a full Git object id");
export const Revision = z.object({ commit: ObjectId, tree: ObjectId });
export type Revision = z.infer<typeof Revision>;

export const ScoreFormat = z.object({ label: z.string(), unit: z.string(), line: z.string() });

export const Comparison = z.object({
  method: z.enum(["exact", "welch"]),
  improves: z.boolean(),
  /** In the score's own unit; positive is better. */
  gain: z.number(),
  interval: z.tuple([z.number(), z.number()]).optional(),
  p: z.number().optional(),
  reason: z.string(),
});
export type Comparison = z.infer<typeof Comparison>;

export const Stage = z.enum(["setup", "check", "eval", "score"]);
export type Stage = z.infer<typeof Stage>;

/** One command that a worker ran. */
export const Execution = z.object({
  side: z.enum(["candidate", "main"]),
  stage: Stage,
  exit_code: z.int(),
  ms: z.number(),
  score: z.number().optional(),
});
export type Execution = z.infer<typeof Execution>;

export const ReceiptKind = z.enum(["baseline", "calibration", "measurement", "adoption", "custom"]);
export type ReceiptKind = z.infer<typeof ReceiptKind>;

export const Predicate = z.object({
  run: z.string(),
  policy: z.string(),
  kind: ReceiptKind,
  commit: ObjectId,
  lane: z.string().optional(),
  evaluation: z.int(),
  /** The receipt whose samples this one repeats, with a verdict against a newer main. */
  reuses: z.string().optional(),
  command: z.string(),
  score: z.number().nullable(),
  samples: z.array(z.number()),
  format: ScoreFormat.optional(),
  failed: Stage.optional(),
  executions: z.array(Execution),
  log_sha256: z.string(),
  worker: z.string(),
  sandbox: z.enum(["bwrap", "none"]),
  at: z.string(),
  /** The main that this tree was compared with, or that an adoption replaces. */
  main: Revision.extend({ score: z.number(), samples: z.array(z.number()) }).optional(),
  verdict: Comparison.optional(),
});
export type Predicate = z.infer<typeof Predicate>;

const Subject = z.tuple([z.object({ name: z.string(), digest: z.object({ gitTree: ObjectId }) })]);

export const ReceiptStatement = z.object({
  _type: z.literal(STATEMENT_TYPE),
  subject: Subject,
  predicateType: z.literal(RECEIPT_TYPE),
  predicate: Predicate,
});

export const SignedPolicy = z.object({ run: z.string(), baseline: Revision, policy: Policy });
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
