import type { FlowTraits } from "../run/flow-traits.ts";
import { isBounded } from "../run/flow-traits.ts";
import { type Agent, showAgent } from "../settings/agents.ts";
import type { Settings } from "../settings/settings.ts";
import { UsageError } from "../text/errors.ts";
import { backendOf } from "./backends/registry.ts";
import { loadPricer, NO_TOKENS } from "./prices.ts";

export function distinctAgents(cast: Record<string, Agent>): Agent[] {
  return [...new Map(Object.values(cast).map((agent) => [showAgent(agent), agent])).values()];
}

export async function requirePrice(agent: Agent, settings: Settings, flow: FlowTraits): Promise<void> {
  const { model } = agent;
  const { pricedBy, unmetered, reportsDollars } = backendOf(agent);
  if (unmetered && !isBounded(settings, flow))
    throw new UsageError(
      `${agent.cli} does not report what it uses, so budget.cost cannot hold it. Bound the run with -p budget.duration=8h or -p budget.turns=20.`,
    );
  if (!pricedBy || unmetered || reportsDollars?.(agent) || settings.budget.cost === undefined) return;
  if ((await loadPricer(pricedBy, settings.prices))(model, NO_TOKENS) !== undefined) return;
  throw new UsageError(
    `No price is known for ${model}, so budget.cost could not bind. Use the model's full name, or give its US dollars per million tokens: -p prices.${model}.input=5,prices.${model}.output=25`,
  );
}

/** Throws if an agent cannot run. With `thorough`, an agent that pfc has no other check for is started once to see. */
export function requireAgent(agent: Agent, settings: Settings, dir: string, thorough = false): Promise<void> {
  return backendOf(agent).check(agent, settings, dir, thorough);
}

export function budgetWarning({ budget }: Settings, cast: Record<string, Agent>): string | undefined {
  const paid = distinctAgents(cast).some((agent) => backendOf(agent).pricedBy);
  return paid && Object.keys(budget).length === 0
    ? "there is no budget, so nothing limits what the agents cost. Set one with -p budget.duration=12h,budget.cost=100."
    : undefined;
}
