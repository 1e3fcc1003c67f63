import { Night } from "../test/support/night.ts";
import { bellCurve, type Machine } from "./noise-model.ts";

const WORKLOADS = 50;

/**
 * Decides one pull request on a suite whose every workload has noise of its own. The change gains 5% in all, from ten
 * workloads, and leaves the others alone, but for `slowdown` in the first.
 */
export function suiteNight(seed: number, slowdown: number, machine: Machine = bellCurve(0.03)) {
  const speedUp = (0.95 ** WORKLOADS / (1 + slowdown)) ** 0.1;
  const factorOf = (index: number) => (index === 0 ? 1 + slowdown : index <= 10 ? speedUp : 1);
  let streams;
  class SuiteNight extends Night {
    override run(tree: string) {
      streams ??= Array.from({ length: WORKLOADS }, () => machine(this.random));
      const changed = this.trees.changes(tree).length > 0;
      const times: number[] = streams.map((next, index) => 1000 * next() * (changed ? factorOf(index) : 1));
      const score = Math.exp(times.reduce((sum, time) => sum + Math.log(time), 0) / WORKLOADS);
      return { score, metrics: Object.fromEntries(times.map((time, index) => [`w${index}.time_ns`, time])) };
    }
  }
  const night = new SuiteNight({ seed, guards: ["*.time_ns <= main+3%"] });
  const pr = night.submit({ name: "change", cost: 0 });
  return { ...night.finish().state.prs[pr.id - 1], runs: night.runs };
}
