import type { FlowName } from "../run/flow-names.ts";
import type { State } from "../run/state.ts";
import { chase } from "./chase.ts";
import type { Flow } from "./flow.ts";
import { gitPr } from "./git-pr.ts";
import { mission } from "./mission.ts";
import { rounds } from "./rounds.ts";

const FLOWS: Record<FlowName, Flow> = { "git-pr": gitPr, chase, mission, rounds };

export function flowOf(state: State): Flow {
  return FLOWS[state.settings.flow];
}
