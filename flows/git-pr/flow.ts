import type { Flow } from "../flow.ts";
import { holdTroubled, lanesOf } from "../lanes.ts";
import skill from "./git-pr.md";

/** Lanes take turns until the budget or the user ends the run. The gate does all the judging. */
export const gitPr: Flow = {
  skill: () => skill,
  events: (state) => holdTroubled(lanesOf(state)),
};
