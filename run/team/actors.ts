import { type Agent, roleOf, showAgent } from "../../settings/agents.ts";
import type { Lane, State } from "../state.ts";

// Which of a lane's two actors can take its next turn.

/** Agents with the same key draw on one account, so a limit on one is a limit on all. */
export function providerKey(agent: Agent): string {
  return agent.cli === "cmd" || agent.cli === "acp" ? showAgent(agent) : `${agent.cli}@${agent.provider ?? ""}`;
}

/** When a role's agent may be tried again. That is never, while the agent is held. */
function readyAt({ cast, agents }: State, role: string): number {
  const agent = cast[role];
  const { held, limitedUntil = 0 } = (agent && agents.get(showAgent(agent))) ?? {};
  return held ? Number.POSITIVE_INFINITY : limitedUntil;
}

/** The actor whose turn it is, unless the other can start sooner. */
export function nextActor(state: State, { name, turns }: Lane): { role: string; readyAt: number } {
  const actor = (turn: number): ReturnType<typeof nextActor> => ({
    role: roleOf(name, turn),
    readyAt: Math.max(state.elapsed, readyAt(state, roleOf(name, turn))),
  });
  const [usual, other] = [actor(turns + 1), actor(turns + 2)];
  return other.readyAt < usual.readyAt ? other : usual;
}

export function hasTwoProviders({ cast }: State, { name }: Lane): boolean {
  return new Set([1, 2].flatMap((turn) => cast[roleOf(name, turn)] ?? []).map(providerKey)).size > 1;
}
