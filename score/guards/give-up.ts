import { curveOf, valuesUpTo } from "../curves.ts";
import { showScore } from "../gain.ts";
import type { Curves } from "../schemas.ts";
import { type Guard, isKept, limitOf, parseGuard } from "./guards.ts";

/** Follows one run, and says when it meets a rule of `give_up`. */
export class GiveUp {
  private readonly rules: (Guard & { best?: number })[];

  constructor(
    rules: string[],
    private readonly references: Partial<Record<"main" | "baseline", Curves>>,
  ) {
    this.rules = rules.flatMap((text) => parseGuard(text) ?? []);
  }

  /** Why the run should stop at this point, if it should. */
  add(name: string, step: number, value: number): string | undefined {
    for (const rule of this.rules) {
      if (rule.metric !== name) continue;
      if (Number.isNaN(value)) return `at step ${step}, ${name} is nan`;
      // A rule names the bad direction, so the best value is the farthest from it.
      const best = rule.relation.startsWith(">") ? Math.min : Math.max;
      if (rule.best !== undefined && best(rule.best, value) === rule.best && !rule.reference) continue;
      rule.best = best(rule.best ?? value, value);
      const others = rule.reference ? valuesUpTo(curveOf(this.references[rule.reference], name), step) : [0];
      if (others.length === 0 || !isKept(rule.best, rule.relation, limitOf(rule, best(...others)))) continue;
      const rival = rule.reference
        ? `, against ${rule.reference === "main" ? "main's" : "the baseline's"} ${showScore(best(...others))}`
        : "";
      return `at step ${step}, its best ${name} is ${showScore(rule.best)}${rival}, which meets ${rule.text}`;
    }
    return undefined;
  }
}
