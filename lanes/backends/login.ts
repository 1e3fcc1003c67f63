import which from "which";
import { userEnv } from "../../machine/environment.ts";
import { runShell } from "../../platform/process.ts";
import type { Agent } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import { Refusal } from "../../text/errors.ts";

/** How a CLI is installed and logged in. `status` exits 0 when it is. */
export interface Login {
  install: string;
  status: string;
  login: string;
  key: string;
  /**
   * Whether the user's setup is one that `status` cannot judge, so that only the first session shows whether the login
   * works.
   */
  unknowable?: boolean;
}

/** Runs a short command of a CLI as the user, to see whether it succeeds. */
export function tryCommand(command: string, cwd: string): ReturnType<typeof runShell> {
  const { signal } = new AbortController();
  return runShell(command, { cwd, env: userEnv(), wrapper: [], signal, timeoutMs: 30_000, onOutput: () => {} });
}

async function requireLogin(cli: string, { status, login, key, unknowable }: Login, cwd: string): Promise<void> {
  if (process.env[key] || unknowable) return;
  const { code, timedOut } = await tryCommand(status, cwd);
  if (code !== 0 && !timedOut) throw new Refusal(`${cli} is not logged in. Run ${login}, or set ${key}.`);
}

export async function requireCli(agent: Agent, settings: Settings, dir: string, login: Login): Promise<void> {
  const { cli } = agent;
  if (!(await which(cli, { nothrow: true })))
    throw new Refusal(`${cli} was not found on PATH. Install it: npm install -g ${login.install}`);
  const provider = settings.providers[agent.provider ?? ""];
  if (!provider) return requireLogin(cli, login, dir);
  if (provider.api_key_env && !process.env[provider.api_key_env])
    throw new Refusal(
      `The provider ${agent.provider} takes its key from ${provider.api_key_env}, which is not set. Export it.`,
    );
}

/** Tells the user how to mend a login that was refused. */
export function loginAdvice(agent: Agent, { providers }: Settings, command: string | undefined): string {
  const key = providers[agent.provider ?? ""]?.api_key_env;
  if (key) return `Put a valid key in ${key}, and resume the run with it.`;
  const login = command ? `To log in, run: ${command}.` : "Log in with that agent's own command.";
  return `${login} If it works outside pfc, name the variables that it needs in pass_env, and the files in readable.`;
}
