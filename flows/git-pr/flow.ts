import type * as z from "zod";
import { GATED } from "../../run/flow-traits.ts";
import { flag } from "../../settings/types.ts";
import type { Flow } from "../flow.ts";
import { holdTroubled, lanesOf } from "../lanes.ts";
import skill from "./git-pr.md";

function fixed(value: boolean): z.ZodType<boolean> {
  return flag
    .refine((given) => given === value, `is fixed at ${value}`)
    .default(value)
    .describe(`Fixed at ${value}.`);
}

/** Lanes take turns until the budget, a stopping rule or the user ends the run. The gate does all the judging. */
export const gitPr: Flow = {
  name: "git-pr",
  aliases: ["parallel_flame_chase:git_pr", "git_pr"],
  // For the same agent time, one agent has got further than three: see docs/performance.md.
  lanes: 1,
  settings: {
    git_pr_enabled: fixed(true),
    global_knowledge_enabled: fixed(false),
    experiment_memory_enabled: fixed(false),
    token_efficient_enabled: fixed(false),
    main_update_monitor_enabled: fixed(false),
  },
  traits: () => GATED,
  skill: () => skill,
  events: (state) => holdTroubled(lanesOf(state)),
};
