import { count, listSome, oneLine } from "../../../text/words.ts";
import type { Metering } from "../../events.ts";
import { changedPaths } from "../../judging/context.ts";
import { breachOfMain, holdoutBlocksWins } from "../../judging/metrics.ts";
import { behaviourOf } from "../../judging/same.ts";
import { leftOutText } from "../../lookups.ts";
import type { State } from "../../state.ts";
import type { RunFolder } from "../../store/folder.ts";
import type { LiveStatus } from "./status-schema.ts";

export type Live = Partial<
  Pick<LiveStatus, "url" | "elapsed_ms" | "workers" | "unserved" | "warnings" | "line" | "evaluations">
>;

/** What is wrong with main itself, so that wins are refused. An adoption can bring that about. */
export function troublesOfMain(state: State): string[] {
  const breach = breachOfMain(state);

  return [
    breach && `Main ${breach}. Every change that does not mend that is refused. To mend it yourself: pfc adopt`,
    holdoutBlocksWins(state) &&
      "The holdout fails on main, so no win can be held against it, and none lands. Adopt a fix with pfc adopt.",
  ].filter((trouble) => typeof trouble === "string");
}

/** What keeps the evaluator from giving sound results, as far as the journal tells. */
function evaluatorWarnings(state: State): string[] {
  const { health, confirming, confirmationFailure } = state;
  const changed = changedPaths(state);
  return [
    health.main &&
      `Main itself fails its evaluation, so nothing can merge. Mend the machine, or adopt a fix with pfc adopt. The last failure: ${oneLine(health.main, 300)}`,
    health.machine && `Evaluations are failing through no fault of the trees: ${oneLine(health.machine, 300)}`,
    confirming === state.main.tree &&
      confirmationFailure &&
      `The gain is not confirmed, because comparing main with the baseline failed. To try again: pfc confirm. The cause: ${oneLine(confirmationFailure, 500)}`,
    ...troublesOfMain(state),
    behaviourOf(state)?.trouble,
    changed.length > 0 &&
      `The contents of ${listSome(changed)} changed during this run, so scores from before and after do not compare. Each pull request is now measured beside main.`,
  ].filter((warning) => typeof warning === "string");
}

const METER_FAULTS: Record<Metering, string> = {
  late: "can be read only when a session ends, so one session can overrun budget.cost",
  partial: "could not be read for every session, so the cost shown is too low and budget.cost cannot be trusted",
  none: "cannot be read, so its cost is unknown and budget.cost cannot be trusted",
};

function agentWarnings({ agents, lanes, settings }: State): string[] {
  return [
    ...[...agents].flatMap(([agent, { metering }]) =>
      // A script that reports no cost is common, and matters only to budget.cost.
      metering && (settings.budget.cost || !agent.startsWith("cmd/"))
        ? [`The usage of ${agent} ${METER_FAULTS[metering]}.`]
        : [],
    ),
    ...[...lanes.values()].flatMap(({ name, saved }) =>
      saved?.left
        ? [`Only ${name}'s own folder has these, since they were not saved: ${leftOutText(saved.left, settings)}.`]
        : [],
    ),
  ];
}

export function unservedText({ kind, waiting }: LiveStatus["unserved"][number]): string {
  return `No worker takes ${kind} jobs, with ${count(waiting, "job")} waiting. Start one: pfc worker --jobs ${kind}`;
}

/** `live` is left out when no server holds the run. */
export function liveStatusOf(folder: RunFolder, state: State, live?: Live): LiveStatus {
  const { url = null, unserved = [], warnings = [] } = live ?? {};
  return {
    state: state.ended ? "ended" : !live ? "crashed" : state.stopping ? "stopping" : "running",
    dir: folder.dir,
    repo: folder.repo,
    key: folder.publicKey,
    url,
    git_url: url && `${url}/repo.git`,
    elapsed_ms: live?.elapsed_ms ?? state.elapsed,
    workers: live?.workers ?? [],
    unserved,
    warnings: [
      ...new Set([...unserved.map(unservedText), ...warnings, ...evaluatorWarnings(state), ...agentWarnings(state)]),
    ],
    line: live?.line ?? [],
    evaluations: live?.evaluations ?? [],
  };
}
