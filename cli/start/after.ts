import { CATALOGUE, flowNamed, resolveSettings } from "../../flows/registry.ts";
import type { State } from "../../run/state.ts";
import { POLICY_KEYS } from "../../settings/settings.ts";
import { count, listSome } from "../../text/words.ts";
import { say, warn } from "../output.ts";
import type { SettingOptions } from "./given.ts";
import { flatten, givenTo, type Layers, readLayers } from "./given.ts";

// The settings of a run that starts after another.

/** The earlier run's options, except those that no longer fit the new command line. */
export function layersAfter(options: SettingOptions, earlier: Layers): Layers {
  const own = flatten(readLayers(options, { ...earlier, flags: [] }));
  const flow = [...own, ...earlier.flags, ...givenTo(options)].findLast(({ path }) => path[0] === "flow");
  const { name } = flowNamed(resolveSettings(flow ? [flow] : []).flow);
  const dropped = [
    "resume_mode",
    // A new evaluator makes the old policy and the old target meaningless, so both are dropped.
    ...(givenTo(options).some(({ path }) => path[0] === "eval" || path[0] === "time")
      ? [...POLICY_KEYS, "target"]
      : []),
    ...CATALOGUE.flows.flatMap((other) => (other.name === name ? [] : Object.keys(other.settings))),
  ];
  return readLayers(options, {
    ...earlier,
    flags: earlier.flags.filter(({ path }) => !dropped.includes(path[0] ?? "")),
  });
}

/** Tells the user what the new run has inherited, and warns of settings that it has dropped. */
export function describeInheritance({ after, settings, baseline, lanes }: State, earlier: State): void {
  if (!after) return;
  const merged = baseline.tree === earlier.main.tree ? "" : ", with the workspace's changes since";
  say(
    `It starts from main of run ${after.run}${merged}, and has its history, ${count(after.rules.length, "standing rule")} and ${count(after.reverts.length, "revert")}.`,
  );
  for (const key of ["protect", "guards", "hidden"] as const) {
    const gone = earlier.settings[key].filter((one) => !settings[key].includes(one));
    if (gone.length > 0)
      warn(`${key} no longer has ${listSome(gone)}. A list that you give replaces the earlier run's.`);
  }
  for (const { id, lane } of after.rules)
    if (lane && !lanes.has(lane)) warn(`rule ${id} is for ${lane}, which this run does not have.`);
  if (earlier.flow.result === "branches")
    warn(
      `the lanes' branches of run ${after.run} are not in its main. To build on one, first run: pfc apply --run ${after.run}`,
    );
}
