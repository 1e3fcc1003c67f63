import { finite } from "../../score/gain.ts";
import { lacksCost } from "../lookups.ts";
import type { State } from "../state.ts";
import type { MergeReport } from "./merges.ts";
import { earnsCredit } from "./merges.ts";

export interface AgentReport {
  agent: string;
  turns: number;
  /** Its pull requests that main still has, and their gains in the score's own unit. */
  merges: number;
  gain: number;
  /** Null when none of it is known. With `cost_complete` false, it is only a part. */
  cost_usd: number | null;
  cost_complete: boolean;
}

/** What each agent achieved and cost, best first. Only gains under the latest evaluator add up. */
export function agentsOf({ agents, prs }: State, merges: MergeReport[]): AgentReport[] {
  const since = merges.findLastIndex(({ rescores }) => rescores);
  return [...agents]
    .map(([agent, { turns, usd, metering }]) => {
      const isWin = (merge: MergeReport): boolean => earnsCredit(merge) && prs[(merge.pr ?? 0) - 1]?.agent === agent;
      const cost_complete = !lacksCost(metering);
      return {
        agent,
        turns,
        merges: merges.filter(isWin).length,
        gain: merges
          .slice(since + 1)
          .filter(isWin)
          .reduce((sum, merge) => finite(sum + merge.gain), 0),
        cost_usd: cost_complete || usd > 0 ? Number(usd.toFixed(6)) : null,
        cost_complete,
      };
    })
    .sort((one, other) => other.gain - one.gain);
}
