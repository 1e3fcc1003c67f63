import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { relative } from "node:path";
import type { PlaceTried } from "../../evaluator/places/open.ts";
import { tryPlaces } from "../../evaluator/places/open.ts";
import { flowNamed } from "../../flows/registry.ts";
import type { Start } from "../../forge/server/create-run.ts";
import { budgetWarning, distinctAgents, requireAgent, requirePrice } from "../../lanes/preflight.ts";
import { unconfinedPlace } from "../../machine/confinement-findings.ts";
import { isolationProblem } from "../../machine/cpus.ts";
import { resolveDevices } from "../../machine/devices.ts";
import { isWithin, leadsOutside, pathFrom } from "../../platform/files.ts";
import { everTracked, listTree } from "../../platform/git/trees.ts";
import { globMatcher } from "../../receipts/path-rules.ts";
import { hasSecrets } from "../../receipts/policy.ts";
import { protectionLines } from "../../receipts/protection.ts";
import type { Workspace } from "../../run/events.ts";
import { isPreparing } from "../../run/prepare/preparing.ts";
import { pfcHome } from "../../run/store/folder.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { ORCHESTRATOR } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import { outsideTrees, policyOf, slotCount } from "../../settings/settings.ts";
import { Refusal, UsageError } from "../../text/errors.ts";
import { count, listSome } from "../../text/words.ts";
import { measureWorkspace } from "../../workspace/import.ts";
import { userGit } from "../../workspace/inspect.ts";
import { confirm } from "../confirm.ts";
import { say, warn } from "../output.ts";

// Problems that can be found at the start, before any agent is paid for.

export function requireHomeOutside({ root }: Workspace): void {
  const home = pfcHome();
  if (!isWithin(root, home)) mkdirSync(home, { recursive: true, mode: 0o700 });
  if (isWithin(root, home) || isWithin(root, realpathSync(home))) {
    throw new UsageError(
      `Runs are kept in ${home}, which is inside this workspace. Start in your project's folder, or set PFC_HOME to a folder outside it.`,
    );
  }
}

/**
 * A linked or hidden path outside the workspace must also lie outside its repository, since every lane gets all of
 * that.
 */
function requireClearOfRepository({ dir, root }: Workspace, setting: string, paths: string[]): void {
  for (const path of paths.filter(leadsOutside)) {
    const place = pathFrom(dir, path);
    if (!isWithin(root, place) && !isWithin(place, root)) continue;
    const next =
      isWithin(dir, place) && place !== dir
        ? `Write it as ${relative(dir, place)}.`
        : "Name a path outside that, or one inside this folder.";
    throw new UsageError(`${setting} names ${path}, which overlaps the project in ${root}. ${next}`);
  }
}

async function requireHideable({ dir, git }: Workspace, { hidden, writable, local_jobs }: Settings): Promise<void> {
  for (const path of hidden) {
    if (local_jobs.includes("evaluate") && !existsSync(pathFrom(dir, path)))
      throw new UsageError(
        `hidden names ${path}, which ${leadsOutside(path) ? "this machine" : "the workspace"} does not have.`,
      );
    // Inside a writable path, a lane could rename a folder above the hidden data, and the sandbox would then hide the
    // wrong place.
    const open = writable.find((one) => isWithin(pathFrom(dir, one), pathFrom(dir, path)));
    if (open) throw new UsageError(`hidden names ${path}, which lies in the writable path ${open}. Narrow writable.`);
    if (leadsOutside(path)) continue;
    const own = userGit(dir);
    if (git && ((await own.run(["ls-files", "--", `:(literal)${path}`])) || (await everTracked(own, path))))
      throw new UsageError(
        `hidden names ${path}, which Git tracks or once tracked, so every clone's history holds it. Use new data at a path that Git ignores.`,
      );
  }
}

export async function requirePaths(workspace: Workspace, settings: Settings): Promise<void> {
  const { link, writable } = settings;
  requireClearOfRepository(workspace, "link", link);
  requireClearOfRepository(workspace, "hidden", settings.hidden);
  await requireHideable(workspace, settings);
  for (const path of link) {
    if (!existsSync(pathFrom(workspace.dir, path)))
      throw new UsageError(
        `link names ${path}, which ${leadsOutside(path) ? "this machine" : "the workspace"} does not have.`,
      );
    if (
      workspace.git &&
      !leadsOutside(path) &&
      (await userGit(workspace.dir).list(["ls-files", "-z", "--", `:(literal)${path}`])).length > 0
    ) {
      throw new UsageError(
        `link names ${path}, which Git tracks, so every checkout has it already. Use protect to keep lanes from changing it.`,
      );
    }
  }
  const missing = writable.filter((path) => !existsSync(pathFrom(workspace.dir, path)));
  if (missing.length > 0)
    throw new UsageError(
      `writable names ${listSome(missing)}, which the sandbox can open only if it exists. Create it first.`,
    );
}

/** Tries each place that evaluations would run in. If there is no evaluator yet, any command serves for the trial. */
export function placesOf(workspace: Workspace, settings: Settings): Promise<PlaceTried[]> {
  const policy = policyOf({ ...settings, eval: "true", goal: "min" }, workspace.subdir);
  if (settings.eval_on.includes("local")) resolveDevices(settings.devices);
  return policy ? tryPlaces({ settings, workspace, policy }, workspace.dir) : Promise.resolve([]);
}

/** One host that is away does not stop a run that has others. */
export async function requirePlaces(workspace: Workspace, settings: Settings): Promise<void> {
  const tried = await placesOf(workspace, settings);
  for (const { problem, away } of tried) {
    if (problem && (!away || tried.every((one) => one.problem)))
      throw new Refusal(`Nothing was started, because evaluations could not run: ${problem}`);
    if (problem) warn(`${problem} The other hosts go on, and this one is tried again.`);
  }
  const unconfined = unconfinedPlace(settings);
  if (unconfined) warn(unconfined);
}

export async function requireAgents({ cast, settings }: Start, workspace: Workspace): Promise<void> {
  const agents = distinctAgents(cast);
  for (const agent of agents) await requirePrice(agent, settings, flowNamed(settings.flow).traits(settings));
  // The agent CLIs must be installed here only if turns run here. Remote workers check their own.
  if (settings.local_jobs.includes("turn"))
    await Promise.all(agents.map((agent) => requireAgent(agent, settings, workspace.dir)));
}

export async function requireCopyable(workspace: Workspace, { settings, cast }: Start): Promise<void> {
  const { files, bytes } = await measureWorkspace(workspace, outsideTrees(settings));
  if (files === 0)
    throw new Refusal(
      "This folder is empty, or all of it is ignored. Start pfc in the project that it should work on.",
    );
  const copies = (cast[ORCHESTRATOR] ? settings.lanes : 0) + slotCount(settings);
  if (
    files <= settings.workspace_file_warning_threshold &&
    bytes * copies <= settings.workspace_copy_warning_threshold_bytes
  )
    return;
  warn(
    `this workspace is very large: ${count(files, "file")}, and ${Math.ceil((bytes * copies) / 2 ** 20)} MiB in ${copies} copies. Ignore what lanes need not change, and show data with --link.`,
  );
  if (!settings.confirm_large_workspace_copies) return;
  if (!process.stdin.isTTY)
    throw new Refusal(
      "confirm_large_workspace_copies is set, and with no terminal nobody can answer. Set it to false to go on.",
    );
  if (!(await confirm("Copy it? [y/N] "))) throw new Refusal("The run was not started.");
}

/** Warns of what will work, but perhaps not as the user expects. */
export async function warnOfRisks({ state, git }: Runtime, noSandbox: string | undefined): Promise<void> {
  const { settings, workspace, cast, baseline } = state;
  const { paths, protect } = settings;
  const shared = isolationProblem(settings);
  if (shared && state.lanes.size > 0 && settings.local_jobs.includes("evaluate"))
    warn(`lanes will disturb any timing, because ${shared}. For a timed score, use a worker on another machine.`);
  if (noSandbox)
    warn(
      `there is no sandbox, because ${noSandbox}. Agents and evaluations run as you, and could read the signing key. Receipts say so.`,
    );
  if (noSandbox && hasSecrets(settings))
    warn("with no sandbox nothing is hidden: lanes can read the hidden paths and the holdout's scores.");
  const unbounded = budgetWarning(settings, cast);
  if (unbounded) warn(unbounded);
  const files = (await listTree(git, baseline.tree)).map(({ path }) => path);
  if (state.strict && !isPreparing(state) && (state.policy || state.flow.gated)) {
    // Until a planner has named the evaluator, only the conventions are known.
    const policy = state.policy ?? policyOf({ ...settings, eval: "true", goal: "min" }, workspace.subdir);
    if (policy) for (const line of await protectionLines(git, baseline.tree, policy)) say(line);
  }
  for (const [key, globs] of Object.entries({ paths, protect })) {
    const idle = globs.filter((glob) => !files.some(globMatcher([glob], workspace.subdir, key === "protect")));
    if (idle.length > 0)
      warn(
        `${key} has ${listSome(idle.map((glob) => `"${glob}"`))}, which no file matches yet. Give each glob by itself.`,
      );
  }
}
