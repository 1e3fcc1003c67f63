import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Needs } from "../../machine/confinement.ts";
import type { Agent } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import { homeAt } from "./home.ts";
import { backendOf } from "./registry.ts";

// The credentials that an agent's CLI needs to reach its model. Its session gets these and no others.

/** A service that holds the login, when the agent is set to use it. */
interface Service {
  /** Matches the agent's name and model, a line NAME=value of its own variables, or its settings files. */
  usedWhen: RegExp;
  variables: RegExp;
  files(): string[];
}

const inHome = (path: string): string => join(homedir(), path);

const SERVICES: Service[] = [
  {
    usedWhen: /USE_BEDROCK\W+(1|true)|amazon-bedrock/i,
    variables: /^AWS_/,
    files: () => [inHome(".aws")],
  },
  {
    usedWhen: /USE_VERTEX(AI)?\W+(1|true)|vertex-ai|google-vertex/i,
    variables: /^(GOOGLE_|CLOUDSDK_CONFIG$)/,
    files: () => [join(homeAt("XDG_CONFIG_HOME", ".config"), "gcloud")],
  },
  { usedWhen: /USE_FOUNDRY\W+(1|true)/i, variables: /^AZURE_/, files: () => [inHome(".azure")] },
  // The system's keyring.
  {
    usedWhen: /^copilot\/|credentials_store\W+(keyring|auto)/,
    variables: /^DBUS_SESSION_BUS_ADDRESS$/,
    files: () => [inHome("Library/Keychains")],
  },
  { usedWhen: /^(claude|gemini)\//, variables: /^$/, files: () => [inHome("Library/Keychains")] },
  { usedWhen: /^copilot\//, variables: /^GH_CONFIG_DIR$/, files: () => [inHome(".config/gh")] },
  { usedWhen: /^qwen\//, variables: /^OPENAI_API_KEY$/, files: () => [] },
];

/** OpenCode's keys are any that end in _API_KEY. It gets the one of its model's provider, as in groq/MODEL. */
function isOpenCodeKey(model: string, name: string): boolean {
  const [provider = ""] = model.toUpperCase().split(/[/-]/);
  const providers = model.includes("/") ? [provider] : ["ANTHROPIC", "OPENAI", "OPENROUTER", "GOOGLE"];
  return ["OPENCODE", ...providers, ...(providers.includes("GOOGLE") ? ["GEMINI"] : [])].some((one) =>
    name.startsWith(one),
  );
}

function textOf(file: string): string {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : "";
}

export function loginNeeds(agent: Agent, settings: Settings): Needs {
  const { homes, keys, loginFiles } = backendOf(agent);
  const files = loginFiles?.() ?? [];
  // Only files that no session can write may ask for a credential.
  const fixed = homes(settings, agent).flatMap(({ dir, fixed = [], swept = [] }) =>
    [...fixed, ...swept]
      .flatMap((name) => (name === "./" ? ["opencode.json", "opencode.jsonc"] : [name]))
      .filter((name) => /\.(jsonc?|toml|env)$/.test(name))
      .map((name) => join(dir, name)),
  );
  const configured = [...fixed, ...files].map(textOf).join("\n");
  // As in env_key = "NAME", "${NAME}" or "{env:NAME}", for a gateway or an MCP server.
  const referred = [...configured.matchAll(/(?:\$\{?|\{env:|env_?(?:key|var)"?\s*[=:]\s*")(\w+)/gi)].map(
    ([, name]) => name,
  );
  const key = settings.providers[agent.provider ?? ""]?.api_key_env;
  if (key) return { variable: (name) => name === key || referred.includes(name), files };

  const isOwn = (name: string): boolean =>
    agent.cli === "opencode" ? isOpenCodeKey(agent.model, name) : (keys?.test(name) ?? false);
  const switches = Object.entries(process.env)
    .filter(([name]) => isOwn(name) || (agent.cli === "gemini" && name.startsWith("GOOGLE_")))
    .map(([name, value]) => `${name}=${value}`);
  const setup = [`${agent.cli}/${agent.model}`, ...switches, ...fixed.map(textOf)].join("\n");
  const services = keys ? SERVICES.filter(({ usedWhen }) => usedWhen.test(setup)) : [];
  return {
    variable: (name) =>
      isOwn(name) || referred.includes(name) || services.some(({ variables }) => variables.test(name)),
    files: [...files, ...services.flatMap((service) => service.files())],
  };
}
