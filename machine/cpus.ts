import which from "which";
import { cpusOf, parseCpus, statusField } from "../platform/proc.ts";
import type { Settings } from "../settings/settings.ts";
import { UsageError } from "../text/errors.ts";

// Which cores an evaluation gets.

/** A run that keeps 2.1 cores busy counts as using 2. The extra is taken to be helper threads. */
const SLACK = 0.15;

export function canPin(): boolean {
  return process.platform === "linux" && which.sync("taskset", { nothrow: true }) !== null;
}

/** How many cores a run kept busy. */
export function coresUsed({ cpu_ms = 0, ms }: { cpu_ms?: number; ms: number }): number {
  // Processor time is counted in ticks of 10 ms.
  return Math.max(1, Math.ceil((cpu_ms - 10) / Math.max(1, ms) - SLACK));
}

/**
 * The `need` cores out of `cpus` that one slot gets, and the cores that lanes must keep off. Undefined if lanes would
 * have none left.
 */
export function coresFor(
  cpus: number[],
  need: number,
  slot: number,
  slots: number,
  siblings: (cpu: number) => number[],
): { own: number[]; off: number[] } | undefined {
  if (need * slots >= cpus.length) return undefined;
  // One thread of each core is taken before any second one, however the threads are numbered.
  const isSecond = (cpu: number): number => Number(siblings(cpu).some((other) => other > cpu && cpus.includes(other)));
  const inOrder = cpus.toReversed().sort((one, other) => isSecond(one) - isSecond(other));
  const share = (number: number): number[] =>
    inOrder.slice(need * number, need * (number + 1)).sort((one, other) => one - other);
  // Two threads of one core slow each other. So lanes keep off the evaluator's sibling threads too, if that leaves them
  // any core.
  const withSiblings = (some: number[]): number[] =>
    cpus.filter((cpu) => some.some((one) => siblings(one).includes(cpu)));
  const roomy = withSiblings(inOrder.slice(0, need * slots)).length < cpus.length;
  return { own: share(slot), off: roomy ? withSiblings(share(slot)) : share(slot) };
}

/** Throws if `eval_cpus` names cores that cannot be had. Otherwise says why lanes cannot be kept away, if they cannot. */
export function isolationProblem({ eval_cpus }: Settings): string | undefined {
  if (eval_cpus === "shared") return undefined;
  if (eval_cpus === "auto")
    return process.platform === "linux" ? undefined : "only on Linux can pfc pause them or move them to other cores";
  if (!canPin())
    throw new UsageError(
      "eval_cpus names cores, which takes Linux and taskset. Install util-linux, or set it to auto.",
    );
  const [wanted, cpus] = [parseCpus(eval_cpus), cpusOf("self")];
  if (wanted.length === 0 || wanted.some((cpu) => !cpus.includes(cpu)))
    throw new UsageError(
      `eval_cpus is ${eval_cpus}, but the cores here are ${statusField("self", "Cpus_allowed_list")}.`,
    );
  return undefined;
}
