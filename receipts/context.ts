import * as z from "zod";
import type { CheckName } from "./checks.ts";
import type { Receipt } from "./statement.ts";

// A measurement answers for one tree, one policy and one context: the linked data and the outside files that its
// commands read. Where they read none, the context has no digest.

/** The holdout reads other files than the commands that give the score, so it has a context of its own. */
export const ContextKind = z.enum(["score", "holdout"]);
export type ContextKind = z.infer<typeof ContextKind>;

/** A checksum for each path that exists. */
export const Parts = z.record(z.string(), z.string());
export type Parts = z.infer<typeof Parts>;

export const Context = z.object({
  digest: z.string().optional(),
  parts: Parts,
  /** The parts that the server found the same on its own machine. It can look at those again without an evaluation. */
  shared: z.array(z.string()),
  /** Files that a command names and writes, and that are therefore no parts. Each has the checksum that it may keep. */
  outputs: Parts,
});
export type Context = z.infer<typeof Context>;

/** What a worker found where the commands ran. `written` names the outside files that were written meanwhile. */
export const Observed = z.object({ before: Parts, after: Parts, written: z.array(z.string()) });
export type Observed = z.infer<typeof Observed>;

/** The digests of the contexts that hold now. */
export type CurrentContexts = Partial<Record<ContextKind, string>>;

export function differingParts(one: Parts, other: Parts): string[] {
  return Object.keys({ ...one, ...other }).filter((path) => one[path] !== other[path]);
}

export function contextKindOf(check: CheckName): ContextKind {
  return check === "holdout" ? "holdout" : "score";
}

/**
 * Why a receipt's context keeps it from opening the gate. The text follows the word "it". `pfc verify` cannot know what
 * held at the time of a push, so it gives no `now`.
 */
export function contextObjection(
  { context, main, checks = [] }: Receipt,
  now: CurrentContexts | undefined,
): string | undefined {
  if (main?.context !== context) return "was compared with a score that main had on other data";
  const mixed = checks.find((check) => contextKindOf(check.name) === "score" && check.context !== context);
  if (mixed) return `was measured on other data than its ${mixed.name} check had`;
  const outdated =
    now && (context !== now.score || checks.some(({ name, context }) => name === "holdout" && context !== now.holdout));
  return outdated ? "was measured before the linked data or an outside file changed" : undefined;
}
