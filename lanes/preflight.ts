import { existsSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { agentHome, userEnv } from "../machine/environment.ts";
import { runShell } from "../platform/process.ts";
import { type Agent, showAgent } from "../settings/agents.ts";
import type { Settings } from "../settings/settings.ts";
import { Refusal, UsageError } from "../text/errors.ts";
import { shellQuote } from "../text/words.ts";
import { programPath } from "./backends/cmd.ts";
import { loadPricer, NO_TOKENS } from "./prices.ts";

const CLIS = {
  claude: {
    install: "@anthropic-ai/claude-code",
    status: "claude auth status",
    login: "claude auth login",
    key: "ANTHROPIC_API_KEY",
  },
  codex: { install: "@openai/codex", status: "codex login status", login: "codex login", key: "CODEX_API_KEY" },
};

export function distinctAgents(cast: Record<string, Agent>): Agent[] {
  return [...new Map(Object.values(cast).map((agent) => [showAgent(agent), agent])).values()];
}

export async function requirePrice({ cli, model }: Agent, settings: Settings): Promise<void> {
  if (cli === "cmd" || settings.budget.cost === undefined) return;
  if ((await loadPricer(cli, settings.prices))(model, NO_TOKENS) !== undefined) return;
  throw new UsageError(
    `No price is known for ${model}, so budget.cost could not bind. Use the model's full name, or give its US dollars per million tokens: -p prices.${model}.input=5,prices.${model}.output=25`,
  );
}

async function requireLogin(cli: keyof typeof CLIS, home: string): Promise<void> {
  const { status, login, key } = CLIS[cli];
  // Codex's status knows nothing of a provider in its own config, so there only the first session can tell.
  if (process.env[key] || (cli === "codex" && existsSync(join(agentHome(cli), "config.toml")))) return;
  const signal = new AbortController().signal;
  const { code, timedOut } = await runShell(status, {
    cwd: home,
    env: userEnv(),
    jail: [],
    signal,
    timeoutMs: 30_000,
    onOutput: () => {},
  });
  if (code !== 0 && !timedOut) throw new Refusal(`${cli} is not logged in. Run ${login}, or set ${key}.`);
}

/** Checks what can be checked for free: that the agent's program is there and has a login. */
export async function requireAgent(agent: Agent, settings: Settings, home: string): Promise<void> {
  const { cli, model } = agent;
  if (cli === "cmd") {
    const program = programPath(home, model);
    if (await which(program, { nothrow: true })) return;
    throw new Refusal(
      existsSync(program)
        ? `The agent ${model} is not an executable file. Run: chmod +x ${shellQuote(model)}`
        : `The agent ${model} was not found. In cmd/PATH, PATH is one program, with no arguments.`,
    );
  }
  if (!(await which(cli, { nothrow: true })))
    throw new Refusal(`${cli} was not found on PATH. Install it: npm install -g ${CLIS[cli].install}`);
  const provider = settings.providers[agent.provider ?? ""];
  if (!provider) return requireLogin(cli, home);
  if (provider.api_key_env && !process.env[provider.api_key_env]) {
    throw new Refusal(
      `The provider ${agent.provider} takes its key from ${provider.api_key_env}, which is not set. Export it.`,
    );
  }
}
