import { samplesOf } from "../../../api/orders.ts";
import { resolveSettings } from "../../../flows/registry.ts";
import { castAgents } from "../../../lanes/backends/registry.ts";
import { distinctAgents, requireAgent, requirePrice } from "../../../lanes/preflight.ts";
import { inScratch } from "../../../platform/files.ts";
import { Git } from "../../../platform/git/git.ts";
import { chooseSandbox } from "../../../platform/sandbox.ts";
import type { Execution } from "../../../receipts/statement.ts";
import type { Workspace } from "../../../run/events.ts";
import { agree, showScore } from "../../../score/gain.ts";
import { showAgent } from "../../../settings/agents.ts";
import { policyOf, type Settings } from "../../../settings/settings.ts";
import { messageOf, Refusal } from "../../../text/errors.ts";
import { count } from "../../../text/words.ts";
import { importWorkspace, measureWorkspace } from "../../../workspace/import.ts";
import { inspectWorkspace, requireGit } from "../../../workspace/inspect.ts";
import { measureOnce } from "../../measure-once.ts";
import { type JsonOption, printData, table } from "../../output.ts";
import { requireHomeOutside, requirePaths } from "../../start/checks.ts";
import { flatten, readLayers, type SettingOptions } from "../../start/given.ts";
import { likelySetupInputs } from "../../start/setup-inputs.ts";

interface Finding {
  check: string;
  state: "ok" | "warning" | "failed";
  detail: string;
}

/** Something that does not stop a run, but that the user should know. */
class Caveat extends Error {}

const SLOW_SETUP_MS = 1000;

function setupAdvice(executions: Execution[], { setup_inputs }: Settings, dir: string): string | undefined {
  const ms = executions.find(({ stage }) => stage === "setup")?.ms ?? 0;
  if (ms < SLOW_SETUP_MS || setup_inputs.length > 0) return undefined;
  return `It takes ${(ms / 1000).toFixed(1)} s, and runs for every new tree. If it reads only a few files, name all of them, as in setup_inputs: [${likelySetupInputs(dir).join(", ")}]`;
}

async function tryEvaluator(workspace: Workspace, settings: Settings): Promise<Execution[]> {
  const policy = policyOf(settings, workspace.subdir);
  if (!policy) throw new Caveat("None is set. In the git-pr flow the orchestrator will name one.");
  return inScratch(async (repo) => {
    await new Git(repo).run(["init", "--quiet", "--bare"]);
    const { commit, submodules } = await importWorkspace(repo, workspace, settings.link);
    const { failure, executions } = await measureOnce(repo, workspace.dir, {
      settings,
      workspace: { ...workspace, submodules },
      commit,
      policy,
      sampling: { kind: "repeat", times: 2 },
    });
    if (failure) throw new Refusal(`In a clean checkout, ${failure.detail}`);
    return executions;
  });
}

function describeRuns(executions: Execution[]): string {
  const samples = samplesOf(executions, "candidate");
  const noise = agree(samples) ? "the same both times" : "so it is noisy, and each decision will take about 12 runs";
  const failed = executions.filter(
    ({ stage, exit_code, score }) => exit_code !== 0 || (stage === "eval" && score === undefined),
  );
  const found = `Scores ${samples.map(showScore).join(" and ")}, ${noise}. A run takes ${((executions.at(-1)?.ms ?? 0) / 1000).toFixed(1)} s.`;
  if (failed.length > 0)
    throw new Caveat(`${found} But ${count(failed.length, "command")} failed, and passed when tried again.`);
  return found;
}

export async function doctor(options: SettingOptions & JsonOption): Promise<void> {
  const findings: Finding[] = [];
  const examine = async <T>(
    check: string,
    look: () => T | Promise<T>,
    describe: (found: T) => string | Promise<string> = String,
  ): Promise<T | undefined> => {
    try {
      const found = await look();
      findings.push({ check, state: "ok", detail: await describe(found) });
      return found;
    } catch (error) {
      findings.push({ check, state: error instanceof Caveat ? "warning" : "failed", detail: messageOf(error) });
      return undefined;
    }
  };

  await examine("node", () => process.versions.node);
  await examine("git", requireGit);
  const settings = await examine(
    "settings",
    () => resolveSettings(flatten(readLayers(options))),
    ({ flow, lanes }) => `${flow}, with ${count(lanes, "lane")}`,
  );
  const workspace = await examine(
    "workspace",
    () => inspectWorkspace(process.cwd()),
    async (found) => {
      requireHomeOutside(found);
      if (settings) await requirePaths(found, settings);
      const { files } = await measureWorkspace(found, settings?.link ?? []);
      if (files === 0) throw new Refusal("This folder is empty. Run pfc in your project.");
      return `${found.git ? "A Git repository" : "A plain folder"} with ${count(files, "file")}`;
    },
  );
  await examine("sandbox", () => {
    const { why } = chooseSandbox(settings?.sandbox ?? "auto");
    if (why) throw new Caveat(`None, because ${why}. Agents will run as you.`);
    return "bubblewrap works";
  });
  if (settings && workspace) {
    const cast = await examine(
      "agents",
      () => {
        if (settings.agents.length === 0) throw new Caveat("None is set. Name one under agents, or with -a.");
        return distinctAgents(castAgents(settings));
      },
      (agents) => agents.map(showAgent).join(", "),
    );
    for (const agent of cast ?? []) {
      await examine(
        agent.cli,
        () => Promise.all([requireAgent(agent, settings, workspace.dir), requirePrice(agent, settings)]),
        () => `${agent.model} is ready, as far as can be told for free`,
      );
    }
    const { redis } = settings;
    if (redis)
      await examine(
        "redis",
        async () => (await import("../../../queue/jobs/redis-transport.ts")).requireRedis(redis),
        () => "It answers",
      );
    const executions = await examine("evaluator", () => tryEvaluator(workspace, settings), describeRuns);
    const slow = setupAdvice(executions ?? [], settings, workspace.dir);
    if (slow) findings.push({ check: "setup", state: "warning", detail: slow });
  }

  const ok = findings.every(({ state }) => state !== "failed");
  printData(options, { ok, checks: findings }, () =>
    table(findings.map(({ state, check, detail }) => [state, check, detail])),
  );
  if (!ok) process.exitCode = 1;
}
