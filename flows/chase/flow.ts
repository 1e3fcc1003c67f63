import type { Ending } from "../../run/events.ts";
import { IN_WORKSPACE } from "../../run/flow-traits.ts";
import { isResting } from "../../run/lookups.ts";
import type { State } from "../../run/state.ts";
import { listSome } from "../../text/words.ts";
import type { Flow } from "../flow.ts";
import { holdTroubled, isActive, isScoring, lanesOf, scoreNext } from "../lanes.ts";
import skill from "./chase.md";

const RESTING =
  "After `done` your lane rests until there is news for it: a word from the owner or from pfc, or for lane 1 a deliverable. The run ends when all lanes rest.";

function ending(state: State): Ending | undefined {
  const lanes = lanesOf(state);
  const busy = lanes.some((lane) => lane.session || (isActive(state, lane) && !isResting(state, lane)));
  // Wait for the scores too: a failed evaluation is news that gives its lane another turn.
  if (busy || isScoring(state)) return undefined;
  const others = lanes.filter((lane) => !isResting(state, lane)).map(({ name }) => name);
  const rest = others.length > 0 ? `, but for ${listSome(others)}, which can take no more turns` : "";
  return { reason: "finished", message: `Every lane is done${rest}.` };
}

/** Lane 1 writes the workspace, the others offer deliverables, and reports are all that joins them. */
export const chase: Flow = {
  name: "chase",
  aliases: ["parallel_flame_chase"],
  settings: {},
  traits: () => ({ ...IN_WORKSPACE, rests: true }),
  mayStart: (state, lane) => !isResting(state, lane),
  ending,
  skill: () => `${skill}\n${RESTING}`,
  events: (state) => [...holdTroubled(lanesOf(state)), ...scoreNext(state, lanesOf(state))],
};
