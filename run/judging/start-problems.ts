import type { FixedSeed } from "../../receipts/fixed-seed.ts";
import type { Policy } from "../../receipts/policy.ts";
import { curveOf } from "../../score/curves.ts";
import { guardedNames } from "../../score/guards/guards.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import type { ScoreFormat } from "../../score/reading/format.ts";
import type { Curves } from "../../score/schemas.ts";
import type { Settings } from "../../settings/settings.ts";
import { listSome, oneLine } from "../../text/words.ts";
import type { State } from "../state.ts";
import { judgingOf } from "./noise.ts";

// What the baseline shows to be wrong with a run. Doctor reports these, and a run stops on them before its first turn.

/** The names of scores that are known to be no time. */
const QUALITY =
  /loss|error|reward|perplexity|(?<![a-z])(acc|accuracy|bp[bc]|ppl|f1|r2|auc|bleu|r?mse|mae|recall|precision)(?![a-z])/i;

export interface BaselineFacts {
  policy: Policy;
  settings: Pick<Settings, "noise" | "give_up">;
  format?: ScoreFormat;
  curves?: Curves;
  fixedSeed?: FixedSeed;
  /** Whether its runs all gave one score. */
  steady: boolean;
}

/** With one seed, a change that only shifts the random numbers looks like an exact gain. */
export function seedProblem({ policy, settings, format, fixedSeed, steady }: BaselineFacts): string | undefined {
  if (!fixedSeed || settings.noise === "none" || settings.noise === "timing") return undefined;
  if (scoreIsTime(policy, format)) return undefined;
  // A nameless score that varies under one seed is most likely a time. A loss that does so has only a GPU's jitter.
  if (!steady && !QUALITY.test(policy.primary ?? policy.metric ?? format?.label ?? "")) return undefined;
  return [
    `The evaluator ignores PFC_SEED, and ${oneLine(fixedSeed.place)} sets a constant seed: ${fixedSeed.line}`,
    "A change that only shifts the random numbers would then pass for a gain. Take the seed from the variable PFC_SEED.",
    "Or, if this one seed is meant, as in a search for one best answer, set noise: none (-p noise=none).",
  ].join("\n");
}

export function giveUpProblem({ settings, curves }: BaselineFacts): string | undefined {
  const missing = guardedNames(settings.give_up).filter((name) => curveOf(curves, name).length === 0);
  if (missing.length === 0) return undefined;
  const has = curves ? `It has curves of ${listSome(Object.keys(curves))}.` : "It has no curve.";
  return `give_up names ${listSome(missing)}, which the evaluator's output lacks, so the rule could never stop a run. ${has} Correct the name, or print lines such as: METRIC step=1 ${missing[0]}=0.5`;
}

function factsOf(state: State): BaselineFacts | undefined {
  const { policy, settings, format, baseline, fixedSeed } = state;
  if (!policy?.strict || !baseline.measurement) return undefined;
  return {
    policy,
    settings,
    format,
    fixedSeed,
    curves: baseline.measurement.for_owner?.curves,
    steady: judgingOf(state).oneRunDecides,
  };
}

export function startProblem(state: State): string | undefined {
  const facts = factsOf(state);
  return facts && (giveUpProblem(facts) ?? seedProblem(facts));
}

/** Whether the baseline's further runs may yet show that the run must stop. No turn starts until they have. */
export function mayHaveStartProblem(state: State): boolean {
  const facts = judgingOf(state).learning && factsOf(state);
  return Boolean(facts && seedProblem({ ...facts, steady: true }));
}

/** Where a score was read, for the owner to check. */
export function showReading({ line, label }: ScoreFormat): string {
  return `read from "${oneLine(line, 120)}"${label ? `, under the label "${oneLine(label, 60)}"` : ""}`;
}
