// What a preparer's work must be, before pfc runs it and after.

import { leftOpen, type PreparedSettings, type TrialResult } from "../../run/prepare/preparation.ts";
import { checkedSettings } from "../../settings/resolve.ts";
import type { Settings } from "../../settings/settings.ts";
import { messageOf } from "../../text/errors.ts";
import { count, listSome } from "../../text/words.ts";
import { CATALOGUE } from "../registry.ts";

export const LEAST_TRIALS = 5;
export const LEAST_PASSING_TESTS = 3;

/** The only paths that a preparer may share with every checkout. Any other could be the owner's private data. */
export const ENVIRONMENTS = [".venv", "venv", "node_modules"];

/** The run's settings with the preparer's, or what is wrong with those. */
export function settingsWith(owners: Settings, prepared: PreparedSettings): Settings | string {
  const own = leftOpen(owners, prepared);
  const foreign = own.link?.filter((path) => !ENVIRONMENTS.includes(path)) ?? [];
  if (foreign.length > 0) return `link names ${listSome(foreign)}. It may name only ${listSome(ENVIRONMENTS)}.`;
  if (own.same === false) return "same: false is the owner's choice alone. Leave same out, or give a command.";
  try {
    const settings = checkedSettings(CATALOGUE, { ...owners, ...own });
    return settings.eval === undefined ? "The settings name no evaluator. Give time, or eval and goal." : settings;
  } catch (error) {
    return messageOf(error);
  }
}

/** The causes for which the gate has judged what a patch does, and not merely found it malformed. */
const JUDGED = ["differs", "tests", "crashes", "worse", "undecided", "guard", "holdout", "gave_up"];
const BEHAVIOUR = ["differs", "tests", "crashes", "holdout"];

/** What is wrong with one trial's outcome, if anything is. */
export function trialProblem({ name, outcome, detail }: TrialResult): string | undefined {
  if (outcome === "lands") return `The trial ${name} would be merged, so the evaluator is blind to it: ${detail}`;
  if (!JUDGED.includes(outcome)) return `The trial ${name} does not count: ${detail}`;
  return /^wrong/i.test(name) && !BEHAVIOUR.includes(outcome)
    ? `The trial ${name} passed every check of behaviour, and was refused only because ${detail}\nA faster change with that fault would land. Widen same until it shows that fault on almost every seed.`
    : undefined;
}

/** What a rehearsal showed of an evaluator that works. */
export interface Rehearsed {
  trials: TrialResult[];
  timed: boolean;
  /** Whether another seed changes what `same` prints, and the share of that output that could not be compared. */
  seeded?: boolean;
  leftOut: number;
  /** Why the baseline gave `same` nothing to compare for some seed, if it did. */
  unusable?: string;
  /** The stages that failed once and then passed. */
  flaky: string[];
}

/** Everything that keeps a preparer's work from being sound. Each entry tells it what to do. */
export function unsoundness({ same, holdout }: Settings, found: Rehearsed): string[] {
  const { trials, timed, seeded, leftOut, unusable, flaky } = found;
  const counted = trials.filter((trial) => !trialProblem(trial));
  const subtle = counted.filter(({ passes_tests }) => passes_tests);
  return [
    timed && same === undefined && "The score is a time, and no command compares behaviour. Give same.",
    !holdout && "There is no holdout. Give one that runs the same code on inputs of another kind.",
    same && seeded === false && "same prints the same for every seed. Make its inputs from PFC_SEED.",
    leftOut > 0.5 && "Most of what same prints varies between two runs on one seed. Sort it, and print no times.",
    unusable && `same must exit 0 on the unchanged code for every seed, but ${unusable}`,
    flaky.length > 0 && `A command is flaky: ${listSome(flaky)} failed, and passed when run again. Make it reliable.`,
    ...trials.map(trialProblem),
    counted.length < LEAST_TRIALS && `${count(counted.length, "trial")} counted, and at least ${LEAST_TRIALS} must.`,
    subtle.length < LEAST_PASSING_TESTS &&
      `${subtle.length} of the trials that count pass the project's own tests, and at least ${LEAST_PASSING_TESTS} must. The others show nothing about your scripts.`,
    same &&
      !subtle.some(({ outcome }) => outcome === "differs") &&
      "No trial passes the project's tests and is then caught by same, so nothing shows that same can fail.",
  ].filter((problem) => typeof problem === "string");
}
