import { type Agent, showAgent } from "../settings/agents.ts";
import type { Settings } from "../settings/settings.ts";
import { UsageError } from "../text/errors.ts";
import { backendOf } from "./backends/registry.ts";
import { loadPricer, NO_TOKENS } from "./prices.ts";

export function distinctAgents(cast: Record<string, Agent>): Agent[] {
  return [...new Map(Object.values(cast).map((agent) => [showAgent(agent), agent])).values()];
}

export async function requirePrice(agent: Agent, settings: Settings): Promise<void> {
  const { model } = agent;
  const { pricedBy } = backendOf(agent);
  if (!pricedBy || settings.budget.cost === undefined) return;
  if ((await loadPricer(pricedBy, settings.prices))(model, NO_TOKENS) !== undefined) return;
  throw new UsageError(
    `No price is known for ${model}, so budget.cost could not bind. Use the model's full name, or give its US dollars per million tokens: -p prices.${model}.input=5,prices.${model}.output=25`,
  );
}

export function requireAgent(agent: Agent, settings: Settings, dir: string): Promise<void> {
  return backendOf(agent).check(agent, settings, dir);
}
