import type { Agent } from "../../settings/agents.ts";
import { castFrom } from "../../settings/agents.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import type { Backend } from "./backend.ts";
import { claude } from "./claude.ts";
import { cmd } from "./cmd.ts";
import { codex } from "./codex.ts";

export const BACKENDS: Backend[] = [claude, codex, cmd];

export function backendOf({ cli }: Agent): Backend {
  const backend = BACKENDS.find(({ name }) => name === cli);
  if (!backend)
    throw new Refusal(`This run has an agent on ${oneLine(cli)}, which this pfc does not have. Upgrade pfc.`);
  return backend;
}

export function castAgents(settings: Parameters<typeof castFrom>[1], serving = false): Record<string, Agent> {
  return castFrom(BACKENDS, settings, serving);
}
