import { HOUR, showDuration } from "../../text/units.ts";
import { listSome, oneLine, short } from "../../text/words.ts";
import { breachOfMain, holdoutBlocksWins } from "../judging.ts";
import type { State } from "../state.ts";
import { standingFlags } from "./evidence.ts";
import type { Attention, LiveStatus } from "./status-schema.ts";

// The one list of what needs the owner. `notify` sends these texts out, so they never quote an evaluator's output.

export const NO_WORKER = "No worker takes";
const LONG_WITHOUT_GAIN_MS = 2 * HOUR;

/** `key` changes only when the entry is news again, so that each is notified once. */
export type Need = Attention & { key: string };

function need(code: Attention["code"], occurrence: string | number, text: string, lane: string | null = null): Need {
  return { code, text: oneLine(text, 600), lane, key: `${code} ${lane ?? ""} ${occurrence}` };
}

function evaluatorNeeds(state: State): Need[] {
  const { health, main } = state;
  const fault = [
    health.main && "Main itself fails its evaluation",
    health.machine && "Evaluations fail through no fault of the trees",
    holdoutBlocksWins(state) && "The holdout fails on main",
  ].find(Boolean);
  return [
    ...(fault
      ? [need("evaluator_broken", main.commit, `${fault}, so wins cannot land. For the cause: pfc status`)]
      : []),
    ...(breachOfMain(state)
      ? [
          need(
            "guard_broken",
            main.commit,
            "Main breaks a guard, so only a change that mends that can land. To mend it yourself: pfc adopt",
          ),
        ]
      : []),
  ];
}

function flagNeeds(state: State): Need[] {
  const flags = standingFlags(state);
  const names = [...new Set(flags.map(({ pr, commit }) => (pr ? `#${pr}` : short(commit))))];
  const last = flags.at(-1);
  return last
    ? [
        need(
          "flagged_merge",
          last.commit,
          `Read these flagged merges before you take them: ${listSome(names)}. See: pfc report`,
        ),
      ]
    : [];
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
  const heldAgents = new Map([...agents.values()].flatMap(({ held }) => (held ? [[held.text, held.code]] : [])));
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
    ...[...heldAgents].map(([text, code]) => need(code, text.split(":")[0] ?? "", text)),
    ...evaluatorNeeds(state),
    ...live.warnings
      .filter((text) => text.startsWith(NO_WORKER))
      .map((text) => need("no_worker", text.split(",")[0] ?? "", text)),
    ...(abandoned
      ? [need("audit_abandoned", abandoned.audit, `${abandoned.audit} was given up: ${abandoned.reason}`)]
      : []),
    ...flagNeeds(state),
    ...stallNeeds(state, live.elapsed_ms),
  ];
}
