import { variablesFor } from "../../machine/confinement.ts";
import type { Sorted } from "../../machine/credentials.ts";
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

/** Every agent's login on this machine. Only that agent's own sessions see one. */
export function loginPaths(settings: Settings): string[] {
  return BACKENDS.flatMap((backend) => [
    ...backend.homes(settings).map(({ dir }) => dir),
    ...(backend.loginFiles?.() ?? []),
  ]);
}

/** Whether a variable may hold an agent's key, whatever its name looks like. */
function isAgentKey({ acp }: Settings, variable: string): boolean {
  return (
    [claude, codex].some(({ keys }) => keys?.test(variable)) ||
    Object.values(acp).some(({ env }) => Object.hasOwn(env, variable) && /KEY|TOKEN|SECRET|PASSWORD/i.test(variable))
  );
}

/** The owner's variables as an evaluation gets them. */
export function evaluatorVariables(settings: Settings): Sorted {
  return variablesFor(
    settings,
    (name) => settings.eval_env.includes(name),
    (name) => isAgentKey(settings, name),
  );
}
