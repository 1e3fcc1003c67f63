import * as z from "zod";
import type { Rules, Samples } from "./compare.ts";
import { compareSamples, nextSide } from "./compare.ts";
import { beats, mean } from "./gain.ts";
import type { Side } from "./schemas.ts";

export const Sampling = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("repeat"), times: z.int() }),
  /** Once, and once more if that beats `main`. */
  z.object({ kind: z.literal("confirm"), main: z.number() }),
  z.object({ kind: z.literal("compare"), main: z.string() }),
]);
export type Sampling = z.infer<typeof Sampling>;

/** The side to run next, or undefined when an evaluation has all that it needs. `taken` counts its runs so far. */
export function sideToRun(sampling: Sampling, rules: Rules, samples: Samples, taken: number): Side | undefined {
  if (sampling.kind === "compare") return compareSamples(rules, samples) ? undefined : nextSide(samples);
  const more =
    sampling.kind === "repeat"
      ? taken < sampling.times
      : taken === 0 || (taken === 1 && beats(rules, mean(samples.candidate), sampling.main));
  return more ? "candidate" : undefined;
}
