import type { FlowName } from "../run/flow-names.ts";
import type { State } from "../run/state.ts";
import { chase } from "./chase/flow.ts";
import type { Flow } from "./flow.ts";
import { gitPr } from "./git-pr/flow.ts";
import { mission } from "./mission/flow.ts";
import { rounds } from "./rounds/flow.ts";

const FLOWS: Record<FlowName, Flow> = { "git-pr": gitPr, chase, mission, rounds };

export function flowOf(state: State): Flow {
  return FLOWS[state.settings.flow];
}
