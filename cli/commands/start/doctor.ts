import { requireGpus } from "../../../evaluator/places/open.ts";
import { flowNamed, resolveSettings } from "../../../flows/registry.ts";
import { send } from "../../../forge/notify/send.ts";
import { backendOf, castAgents } from "../../../lanes/backends/registry.ts";
import { distinctAgents, requireAgent, requirePrice } from "../../../lanes/preflight.ts";
import { requireOwnPackages, sandboxText, withheldText } from "../../../machine/confinement-findings.ts";
import { isolationProblem } from "../../../machine/cpus.ts";
import { sandboxFor } from "../../../machine/environment.ts";
import { chooseSandbox } from "../../../platform/sandbox.ts";
import { showAgent } from "../../../settings/agents.ts";
import { outsideTrees, policyOf } from "../../../settings/settings.ts";
import { messageOf, Refusal } from "../../../text/errors.ts";
import { count, listSome, oneLine, table } from "../../../text/words.ts";
import { measureWorkspace } from "../../../workspace/import.ts";
import { inspectWorkspace, requireGit } from "../../../workspace/inspect.ts";
import { type JsonOption, printData } from "../../output.ts";
import { hasBudget, USUAL_BUDGET, USUAL_BUDGET_NOTE } from "../../start/budget.ts";
import { placesOf, requireHomeOutside, requirePaths } from "../../start/checks.ts";
import type { Finding } from "../../start/finding.ts";
import { flatten, readLayers, type SettingOptions } from "../../start/given.ts";
import { findingsOn, judgingFindings, tryEvaluator } from "../../start/try-evaluator.ts";
import { trialFindings } from "../../start/try-judge.ts";

/** A finding that does not stop a run, but that the user should know of. */
class Caveat extends Error {}

type DoctorOptions = SettingOptions & JsonOption & { testNotify?: boolean; thorough?: boolean };

export async function doctor(options: DoctorOptions): Promise<void> {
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
      const { files } = await measureWorkspace(found, settings ? outsideTrees(settings) : []);
      if (files === 0) throw new Refusal("This folder is empty. Run pfc in your project.");
      return `${found.git ? "A Git repository" : "A plain folder"} with ${count(files, "file")}`;
    },
  );
  const confines = await examine("sandbox", () => {
    const { sandbox, why } = settings ? sandboxFor(settings) : chooseSandbox("auto");
    if (settings && workspace) requireOwnPackages(workspace, settings, sandbox);
    if (sandbox === "none") throw new Caveat(`None, because ${why}. Agents will run as you.`);
    return sandboxText(sandbox);
  });
  if (settings) await examine("credentials", () => withheldText(settings, confines !== undefined));
  if (settings && workspace) {
    const cast = await examine(
      "agents",
      () => {
        if (settings.agents.length === 0) throw new Caveat("None is set. Name one under agents, or with -a.");
        return distinctAgents(castAgents(settings));
      },
      (agents) => agents.map(showAgent).join(", "),
    );
    const budget = hasBudget(settings) ? settings.budget : USUAL_BUDGET;
    for (const agent of cast ?? []) {
      await examine(
        agent.cli,
        () =>
          Promise.all([
            requireAgent(agent, settings, workspace.dir, true),
            requirePrice(agent, { ...settings, budget }, flowNamed(settings.flow).traits(settings)),
          ]),
        () => `${agent.model} is ready, as far as can be told for free`,
      );
      const { servers = [], hooks = [] } =
        (await backendOf(agent)
          .extras?.(settings, workspace.dir)
          .catch(() => undefined)) ?? {};
      const started = [...servers.map((name) => `the MCP server ${name}`), ...hooks.map((name) => `the hook ${name}`)];
      if (started.length > 0)
        findings.push({
          check: agent.cli,
          state: "warning",
          detail: `Every turn will start ${oneLine(listSome(started, 20), 1000)}, as your own settings ask. docs/agents.md says how to leave them out.`,
        });
    }
    if (!hasBudget(settings)) findings.push({ check: "budget", state: "ok", detail: USUAL_BUDGET_NOTE });
    for (const [at, target] of settings.notify.entries())
      await examine("notify", async () => {
        if (!options.testNotify) return `Entry ${at + 1} is set. To send it a test: pfc doctor --test-notify`;
        const text = "This is a test from pfc doctor.";
        const facts = { run_id: "", label: null, attention: [], gain_text: null, cost_usd: 0, next: "pfc run" };
        await send(target, { event: "attention", text, ...facts }, workspace.dir);
        return `Entry ${at + 1} has taken a test`;
      });
    const { redis } = settings;
    if (redis)
      await examine(
        "redis",
        async () => (await import("../../../queue/jobs/redis-transport.ts")).requireRedis(redis),
        () => "It answers",
      );
    await examine("eval_cpus", () => {
      const problem = isolationProblem(settings);
      if (problem) throw new Caveat(`Lanes will disturb any timing, because ${problem}.`);
      return settings.eval_cpus === "shared"
        ? "Lanes share the evaluator's cores"
        : "Lanes can be kept away from a timing";
    });
    // With Redis, the GPUs may be on the workers' machines.
    if (settings.devices.length > 0 && !settings.redis)
      await examine(
        "devices",
        () => requireGpus(settings),
        () => "Every GPU that it names is there",
      );
    const places = await placesOf(workspace, settings).catch((error: unknown) => [
      { name: "place", problem: messageOf(error) },
    ]);
    for (const { name, problem } of places)
      findings.push({ check: "place", state: problem ? "failed" : "ok", detail: problem ?? `${name} can be used` });
    const policy = policyOf(settings, workspace.subdir);
    const unset: Finding = {
      check: "evaluator",
      state: "warning",
      detail: "None is set. In the git-pr flow, a run has its preparer write one. To do that now: pfc prepare",
    };
    const found =
      policy &&
      tryEvaluator(workspace, settings, policy, options.thorough).then(
        async (tried) => [
          ...findingsOn(tried, settings, workspace.dir),
          ...judgingFindings(policy, tried),
          ...tried.soundness,
          ...(await trialFindings(workspace, settings)),
        ],
        (error: unknown): Finding[] => [{ check: "evaluator", state: "failed", detail: messageOf(error) }],
      );
    findings.push(...((await found) ?? [unset]));
  }

  const ok = findings.every(({ state }) => state !== "failed");
  printData(options, { ok, checks: findings }, () =>
    table(findings.map(({ state, check, detail }) => [state, check, detail])),
  );
  if (!ok) process.exitCode = 1;
}
