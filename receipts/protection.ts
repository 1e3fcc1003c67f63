import type { Git } from "../platform/git/git.ts";
import type { Policy } from "./policy.ts";

/** The globs that pfc protects by convention in `tree`. */
export async function defaultProtection(_git: Git, _tree: string, _policy: Policy): Promise<string[]> {
  return [];
}
