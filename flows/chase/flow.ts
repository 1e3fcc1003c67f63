import { IN_WORKSPACE } from "../../run/flow-traits.ts";
import type { Flow } from "../flow.ts";
import { holdTroubled, lanesOf, scoreNext } from "../lanes.ts";
import skill from "./chase.md";

/** Lane 1 writes the workspace, the others offer deliverables, and reports are all that joins them. */
export const chase: Flow = {
  name: "chase",
  aliases: ["parallel_flame_chase"],
  settings: {},
  traits: () => IN_WORKSPACE,
  skill: () => skill,
  events: (state) => [...holdTroubled(lanesOf(state)), ...scoreNext(state, lanesOf(state))],
};
