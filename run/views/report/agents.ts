import type { State } from "../../state.ts";
import { costUnknown } from "../status/spending.ts";
import type { MergeReport } from "./merges.ts";
import { earnsCredit, gainOf } from "./merges.ts";

export interface AgentReport {
  agent: string;
  turns: number;
  /** Its merges that the owner has let stand, and their gains in the score's own unit. */
  merges: number;
  gain: number;
  /** Null when none of it is known. With `cost_complete` false, it is only a part. */
  cost_usd: number | null;
  cost_complete: boolean;
}

/** What each agent achieved and cost, best first. Only gains under the latest evaluator add up. */
export function agentsOf(state: State, merges: MergeReport[]): AgentReport[] {
  const [{ agents, prs }, unknown] = [state, costUnknown(state)];
  return [...agents]
    .map(([agent, { turns, usd }]) => {
      const isOwn = (merge: MergeReport): boolean => prs[(merge.pr ?? 0) - 1]?.agent === agent;
      const cost_complete = !unknown.includes(agent);
      return {
        agent,
        turns,
        merges: merges.filter(isOwn).filter(earnsCredit).length,
        gain: gainOf(merges, isOwn),
        cost_usd: cost_complete || usd > 0 ? Number(usd.toFixed(6)) : null,
        cost_complete,
      };
    })
    .sort((one, other) => other.gain - one.gain);
}
