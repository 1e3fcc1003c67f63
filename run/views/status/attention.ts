import { HOUR, showDuration } from "../../../text/units.ts";
import { count, listSome, oneLine } from "../../../text/words.ts";
import { oftenRefused } from "../../fold/refused-writes.ts";
import { breachOfMain, holdoutBlocksWins } from "../../judging/metrics.ts";
import { behaviourOf } from "../../judging/same.ts";
import { lostOutputs } from "../../outputs.ts";
import type { State } from "../../state.ts";
import { flaggedMerges } from "../figures/evidence.ts";
import { nameOf } from "../report/merges.ts";
import { unservedText } from "./live-status.ts";
import type { Attention, LiveStatus } from "./status-schema.ts";

// The one list of what needs the owner. `notify` sends these texts out, so they never quote an evaluator's output.

const LONG_WITHOUT_GAIN_MS = 2 * HOUR;

/** `key` changes only when the entry is news again, so that each is notified once. */
export type Need = Attention & { key: string };

function need(code: Attention["code"], occurrence: string | number, text: string, lane: string | null = null): Need {
  return { code, text: oneLine(text, 600), lane, key: `${code} ${lane ?? ""} ${occurrence}` };
}

function mainNeeds(state: State, live: LiveStatus): Need[] {
  const { health, main } = state;
  const { trouble, differs } = behaviourOf(state) ?? {};
  const fault = [
    health.main && "Main itself fails its evaluation, so wins cannot land",
    health.machine && "Evaluations fail through no fault of the trees, so wins cannot land",
    holdoutBlocksWins(state) && "The holdout fails on main, so wins cannot land",
    trouble && "The check of behaviour keeps failing on the baseline itself, so it checks less than it should",
  ].find(Boolean);
  // A live run takes a difference out by itself.
  const staysWrong = differs && (live.state === "ended" || live.state === "crashed" || state.behaviour.unmended);
  const [flagged, lost] = [flaggedMerges(state), lostOutputs(state)];
  const texts: Partial<Record<Attention["code"], string | false>> = {
    evaluator_broken: fault && `${fault}. For the cause: pfc status`,
    guard_broken:
      breachOfMain(state) &&
      "Main breaks a guard, so only a change that mends that can land. To mend it yourself: pfc adopt",
    main_differs: staysWrong && "Main behaves differently from the baseline, so do not take it. See: pfc report",
    outputs_lost: lost > 0 && `Main's evaluation lost ${count(lost, "output file")}. For the cause: pfc outputs main`,
    flagged_merge:
      flagged.length > 0 &&
      `Read these flagged merges before you take them: ${listSome(flagged.map(nameOf))}. See: pfc report`,
  };
  return (Object.keys(texts) as Attention["code"][]).flatMap((code) => {
    const { commit } = (code === "flagged_merge" && flagged.at(-1)) || main;
    return texts[code] ? [need(code, commit, texts[code])] : [];
  });
}

function stallNeeds({ flow, lanes, plan, policy, gainAt, moves, peak, id }: State, now: number): Need[] {
  if (!policy || lanes.size === 0 || !plan.done || now - gainAt < LONG_WITHOUT_GAIN_MS) return [];
  const next = flow.audits
    ? "To have the coordinator look again: pfc review"
    : `To go on with a coordinator that redirects stuck lanes, stop it, and then: pfc run --after ${id} -f mission`;
  return [need("no_gain", peak ?? moves.length, `Nothing has been gained in ${showDuration(now - gainAt)}. ${next}`)];
}

export function needsOf(state: State, live: LiveStatus): Need[] {
  const { lanes, agents, abandoned, id } = state;
  const heldAgents = new Map(
    [...agents].flatMap(([agent, { held }]) => (held ? [[held.text, { agent, ...held }]] : [])),
  );
  return [
    ...(live.state === "crashed"
      ? [
          need(
            "crashed",
            "",
            `The run's server died. Carry on with: pfc ${lanes.size > 0 ? "run" : "serve"} --resume ${id}`,
          ),
        ]
      : []),
    ...[...lanes.values()].flatMap(({ name, held, seen }) =>
      held === undefined ? [] : [need("lane_held", seen, `${name} is held: ${held}`, name)],
    ),
    ...[...heldAgents.values()].map(({ code, agent, text }) => need(code, agent, text)),
    ...mainNeeds(state, live),
    ...live.unserved.map((jobs) => need("no_worker", jobs.kind, unservedText(jobs))),
    ...oftenRefused(state).map((folder) =>
      need(
        "write_refused",
        folder,
        `The sandbox keeps refusing writes in ${folder}. If the work needs them, add that folder to the setting writable, and resume the run.`,
      ),
    ),
    ...(abandoned
      ? [need("audit_abandoned", abandoned.audit, `${abandoned.audit} was abandoned: ${abandoned.reason}`)]
      : []),
    ...stallNeeds(state, live.elapsed_ms),
  ];
}
