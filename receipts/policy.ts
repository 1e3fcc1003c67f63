import { createHash } from "node:crypto";
import * as z from "zod";
import { Goal } from "../score/schemas.ts";

/** Everything that decides what a score means and what may land. It never changes within a run. */
export const Policy = z.object({
  eval: z.string(),
  goal: Goal,
  metric: z.string().optional(),
  comma: z.enum(["thousands", "decimal"]).optional(),
  check: z.string().optional(),
  setup: z.string().optional(),
  paths: z.array(z.string()),
  protect: z.array(z.string()),
  link: z.array(z.string()),
  /** The folder of the tree in which commands run and globs start; empty for its top. */
  dir: z.string(),
  repeats: z.union([z.literal("auto"), z.int()]),
  min_improvement: z.string(),
});
export type Policy = z.infer<typeof Policy>;

export function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Keys are sorted, so the digest does not depend on how the policy was put together. */
export function policyDigest(policy: Policy): string {
  return sha256(JSON.stringify(policy, Object.keys(policy).sort()));
}
