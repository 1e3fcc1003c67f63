import * as z from "zod";

/** Why a pull request was refused. docs/commands.md explains each cause. */
export const RefusalCause = z.enum([
  "worse",
  "undecided",
  "conflict",
  "failed",
  "differs",
  "protected",
  "guard",
  "holdout",
  "vetoed",
  "gave_up",
  "reverted",
  "stale",
  "unmeasured",
]);
export type RefusalCause = z.infer<typeof RefusalCause>;

/** Whether a refusal says nothing against the idea: noise hid the answer, or the machine failed. */
export function isUnsettled(cause: RefusalCause | null | undefined): boolean {
  return cause === "undecided" || cause === "unmeasured";
}
