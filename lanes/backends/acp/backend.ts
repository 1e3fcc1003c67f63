import which from "which";
import { userEnv } from "../../../machine/environment.ts";
import { tailLog } from "../../../platform/bounded-log.ts";
import { inScratch } from "../../../platform/files.ts";
import { supervise } from "../../../platform/process.ts";
import { onlyReads } from "../../../run/team/replies.ts";
import { type Agent, showAgent } from "../../../settings/agents.ts";
import type { Settings } from "../../../settings/settings.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { oneLine, tail } from "../../../text/words.ts";
import type { Pricer, Tokens } from "../../prices.ts";
import { NO_TOKENS } from "../../prices.ts";
import type { Answer, Backend, Invocation } from "../backend.ts";
import { programPath } from "../cmd.ts";
import { loginAdvice, requireCli } from "../login.ts";
import type { AcpAgent, AcpStart } from "./agents.ts";

function invocation(
  row: AcpAgent,
  agent: Agent,
  settings: Settings,
  home: string,
  more: Pick<AcpStart, "rates" | "onlyReads" | "commandLimitMs" | "without">,
): Invocation {
  const provider = settings.providers[agent.provider ?? ""];
  const {
    argv: [program = "", ...words],
    env,
  } = row.start({
    ...more,
    model: agent.model === "default" ? undefined : agent.model,
    // These agents want some key, even for an endpoint that takes none.
    provider: provider && { url: provider.base_url, key: process.env[provider.api_key_env ?? ""] ?? "none" },
    own: settings.acp[agent.model],
  });
  // As with `cmd`, paths start at the workspace, wherever the session runs.
  const argv = row.install
    ? [program, ...words]
    : [program, ...words].map((word) => (/[./]/.test(word) ? programPath(home, word) : word));
  return { argv, env };
}

function ratesOf(price: Pricer, model: string): AcpStart["rates"] {
  const rate = (tokens: Partial<Tokens>): number => 1000 * (price(model, { ...NO_TOKENS, ...tokens }) ?? 0);
  if (price(model, NO_TOKENS) === undefined) return undefined;
  return {
    input: rate({ input: 1000 }),
    output: rate({ output: 1000 }),
    cache_read: rate({ input: 1000, cacheRead: 1000 }),
    cache_write: rate({ input: 1000, cacheWrite: 1000 }),
  };
}

/** Opens a session and sends no prompt. That shows whether the agent starts and is logged in, and costs nothing. */
function tryHandshake(agent: Agent, settings: Settings, { argv, env }: Invocation, row: AcpAgent): Promise<void> {
  return inScratch(async (cwd) => {
    const end = new AbortController();
    const stderr = tailLog(1024);
    const child = supervise({ argv, cwd, env: { ...userEnv(), ...env }, wrapper: [], signal: end.signal });
    child.stderr.on("data", (chunk: Buffer) => stderr.write(chunk));
    const { AcpLink } = await import("./link.ts");
    const link = new AcpLink(child, {
      update: () => {},
      permission: () => undefined,
      junk: (line) => stderr.write(`${line}\n`),
    });
    const answer = await link.open(cwd, settings, row.install && agent.model).then(
      () => undefined,
      (error: unknown): Answer => link.explain(error, false) ?? { outcome: "failed", error: "it exited" },
    );
    end.abort();
    await child.exited;
    if (answer?.outcome === "login_failed")
      throw new Refusal(
        `${showAgent(agent)} is not logged in (${oneLine(answer.error ?? "")}). ${loginAdvice(agent, settings, row.login)}`,
      );
    if (answer?.hitch?.cause === "wrong_model") throw new Refusal(`${showAgent(agent)}: ${answer.error}`);
    // Stack frames are dropped, or they would push the error's message out of the last lines.
    const said = tail(stderr.tail().text.replace(/^\s+at .*\n/gm, ""), 5);
    if (answer?.outcome === "failed")
      throw new Refusal(`${showAgent(agent)} does not start: ${answer.error}. ${said}`.trim());
  });
}

export function acpBackend(row: AcpAgent): Backend {
  const { name, install, login, keys, pricedBy, homes, extras, reports, waitLimit } = row;
  return {
    ...{ name, login, keys, pricedBy, homes, extras },
    efforts: install ? [] : undefined,
    repliesInFile: true,
    windsDown: true,
    unmetered: reports === "nothing",
    // What an agent of the user's own reports is known only after its first session.
    reportsDollars: ({ provider }) => !install || (reports === "dollars" && !provider),

    async check(agent, settings, dir, thorough): Promise<void> {
      if (!install && !Object.hasOwn(settings.acp, agent.model))
        throw new UsageError(
          `There is no agent acp/${agent.model}. Give the command that starts it: -p acp.${agent.model}.command="PROGRAM --acp"`,
        );
      if (agent.provider && agent.model === "default")
        throw new UsageError(`${showAgent(agent)}: a provider has no default model. Name one.`);
      const started = invocation(row, agent, settings, dir, { onlyReads: true, commandLimitMs: 1000, without: [] });
      const [program = ""] = started.argv;
      if (install)
        await requireCli(agent, settings, dir, { install, login: "", status: "", key: "", unknowable: true });
      else if (!(await which(program, { nothrow: true })))
        throw new Refusal(`${program} was not found, or is not executable. Correct acp.${agent.model}.command.`);
      if (install || thorough) await tryHandshake(agent, settings, started, row);
    },

    async invoke({ order: { agent, settings, brief, timeout_ms }, environment, price, cwd, dir }): Promise<Invocation> {
      const stripped = onlyReads(brief.purpose) ? await row.strip?.(cwd, dir) : undefined;
      const { argv, env } = invocation(row, agent, settings, environment.home, {
        rates: ratesOf(price, agent.model),
        onlyReads: onlyReads(brief.purpose),
        commandLimitMs: 2 * timeout_ms,
        without: stripped?.without ?? [],
      });
      const PFC_WAIT_LIMIT = process.env.PFC_WAIT_LIMIT ?? waitLimit?.toString();
      return {
        argv: [...argv, ...(stripped?.words ?? [])],
        env: { PFC_WAIT_LIMIT, ...env, ...(await row.configure?.(dir)), ...stripped?.env },
      };
    },

    follow: async (context, child) => new (await import("./conversation.ts")).Conversation(context, child, row).hold(),
  };
}
