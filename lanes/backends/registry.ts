import type { Agent } from "../../settings/agents.ts";
import { castFrom } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import { ACP_AGENTS } from "./acp/agents.ts";
import { acpBackend } from "./acp/backend.ts";
import type { Backend } from "./backend.ts";
import { claude } from "./claude.ts";
import { cmd } from "./cmd.ts";
import { codex } from "./codex.ts";

export const BACKENDS: Backend[] = [claude, codex, ...ACP_AGENTS.map(acpBackend), cmd];

export function backendOf({ cli }: Agent): Backend {
  const backend = BACKENDS.find(({ name }) => name === cli);
  if (!backend)
    throw new Refusal(`This run has an agent on ${oneLine(cli)}, which this pfc does not have. Upgrade pfc.`);
  return backend;
}

export function castAgents(
  settings: Parameters<typeof castFrom>[1],
  serving = false,
  onlyPrepares = false,
): Record<string, Agent> {
  return castFrom(BACKENDS, settings, serving, onlyPrepares);
}

/** Every agent's login on this machine. No evaluation sees those. */
export function loginPaths(settings: Settings): string[] {
  return BACKENDS.flatMap((backend) => [
    ...backend.homes(settings).map(({ dir }) => dir),
    ...(backend.loginFiles?.() ?? []),
  ]);
}

/** Whether a variable may hold an agent's key. */
export function isAgentKey({ agents, providers, acp }: Settings, variable: string): boolean {
  const isCast = (name: string): boolean =>
    agents.some((spec) => new RegExp(`(^|[=,])\\s*${name}[@/]`, "i").test(spec));
  return (
    BACKENDS.some(({ name, keys, commonKeys }) => keys?.test(variable) && (!commonKeys || isCast(name))) ||
    Object.values(providers).some(({ api_key_env }) => api_key_env === variable) ||
    Object.values(acp).some(({ env }) => Object.hasOwn(env, variable) && /KEY|TOKEN|SECRET|PASSWORD/i.test(variable))
  );
}
