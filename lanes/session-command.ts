import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import { confine, type Needs, NO_NEEDS, variablesFor, withTemp } from "../machine/confinement.ts";
import { laneDeviceEnv } from "../machine/devices.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { buildEnv, mappedEnv } from "../machine/own-sources.ts";
import { pythonFolder } from "../machine/python-paths.ts";
import type { Confined } from "../machine/sandbox-advice.ts";
import type { Env } from "../platform/git/git.ts";
import type { Mounts } from "../platform/sandbox.ts";
import { loginPaths } from "./backends/registry.ts";

/** The variables and the sandbox for one command of a session. `copy` is the top of its clone, if it works on one. */
export function sessionCommand(
  { settings, workspace }: SessionOrder,
  environment: WorkerEnvironment,
  mounts: Mounts,
  copy?: string,
  needs: Needs = NO_NEEDS,
): Confined & { env: Env } {
  const job = { environment, settings, workspace };
  const variables = variablesFor(settings, needs.variable);
  const env = { ...withTemp(job, variables.env, mounts.temp), ...laneDeviceEnv(settings) };
  // Inside .git, a build lasts from turn to turn and is never committed. The paths are mapped beside the sandbox's view
  // too, since that cannot show a top-level file that the lane adds in mid-turn.
  const own = copy && { ...buildEnv(env, join(copy, ".git", "pfc-builds")), ...mappedEnv({ ...job, root: copy }, env) };
  const readOnly = [...mounts.readOnly, pythonFolder(environment.dir)];
  const confined = confine(job, { ...mounts, readOnly }, { variables, needs, logins: loginPaths(settings), copy });
  return { ...confined, env: { ...env, ...own } };
}
