import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isWithin, pathFrom } from "../platform/files.ts";
import type { Env } from "../platform/git/git.ts";
import { privateTempEnv, sandboxArgs } from "../platform/sandbox.ts";
import { type Mounts, realPath, rulesFor } from "../platform/sandbox-rules.ts";
import { shortPathTo } from "../platform/short-path.ts";
import { pfcHome } from "../run/store/folder.ts";
import { type Sorted, withholdFrom } from "./credentials.ts";
import { userEnv, type WorkerEnvironment } from "./environment.ts";
import { homeFor } from "./home.ts";
import { type Copy, viewsOf } from "./own-sources.ts";
import type { Confined } from "./sandbox-advice.ts";

// What one command gets of the machine: its variables, its files, and the words that start it in the sandbox.

export interface Job extends Pick<Copy, "settings" | "workspace"> {
  environment: Pick<WorkerEnvironment, "dir" | "home" | "secrets" | "sandbox">;
}

/** The credentials that a command needs, beside those that `pass_env` and `readable` name. */
export interface Needs {
  variable(name: string): boolean;
  files: string[];
}

export const NO_NEEDS: Needs = { variable: () => false, files: [] };

/** Caches that a compiler fills as it runs. Where the owner has moved one, the sandbox could not write it. */
const CACHES =
  /^((S?CCACHE|(TRITON|TORCHINDUCTOR|PIP|UV|CUPY|ZIG_GLOBAL|JAX_COMPILATION)_CACHE)_DIR|TRITON_HOME|GOCACHE|CUDA_CACHE_PATH|YARN_CACHE_FOLDER|MPLCONFIGDIR)$/;

/** The owner's variables without their credentials. `isKey` names further ones to withhold. */
export function variablesFor(
  { pass_env, providers }: Job["settings"],
  isNeeded: Needs["variable"],
  isKey: (name: string) => boolean = () => false,
): Sorted {
  return withholdFrom(
    userEnv(),
    (name) => pass_env.includes(name) || isNeeded(name),
    (name) => isKey(name) || Object.values(providers).some(({ api_key_env }) => api_key_env === name),
  );
}

function writablePaths({ environment, settings }: Job): string[] {
  return settings.writable.map((path) => pathFrom(environment.home, path));
}

/** `env` with its temporary files and caches in `temp`. */
export function withTemp(job: Job, env: Env, temp: string): Env {
  const own = privateTempEnv(job.environment.sandbox, temp);
  const moved = Object.keys(env).filter(
    (name) =>
      own.XDG_CACHE_HOME && CACHES.test(name) && !writablePaths(job).some((one) => isWithin(one, `${env[name]}`)),
  );
  return { ...env, ...own, ...Object.fromEntries(moved.map((name) => [name, `${own.XDG_CACHE_HOME}/${name}`])) };
}

/** Apple's tools keep caches and temporary files in one folder for each user, whatever TMPDIR says. */
function applesTemp({ environment, workspace }: Job): string[] {
  const folder = environment.sandbox === "seatbelt" ? realPath(dirname(tmpdir())) : undefined;
  return folder?.startsWith("/private/var/folders/") && !isWithin(folder, workspace.root) ? [folder] : [];
}

/** The mounts that turns and evaluations share. */
export function commonMounts(job: Job, temp: string): Mounts {
  const { environment, settings, workspace } = job;
  return {
    temp,
    shared: [...writablePaths(job), ...applesTemp(job)],
    hidden: [pfcHome(), environment.dir, ...environment.secrets],
    own: [],
    // A worker may share its machine with the server's workspace.
    masked: [
      ...settings.hidden.flatMap((path) => [pathFrom(environment.home, path), pathFrom(workspace.dir, path)]),
      // These stay hidden from a lane that works in the workspace too.
      ...environment.secrets,
    ],
    readOnly: settings.link.map((link) => pathFrom(environment.home, link)),
    mentions: [
      ...[environment.home, workspace.root, process.execPath],
      ...[settings.eval, settings.check, settings.setup, settings.holdout, settings.same || undefined],
    ],
  };
}

/** The paths that some variables hold, such as a key's file or an agent's socket. */
function pathsIn(env: Env): string[] {
  return Object.values(env)
    .flatMap((value = "") => /^(?:unix:path=|FILE:)?(\/[^,\n]+)/.exec(value)?.[1]?.split(":") ?? [])
    .filter((path) => path.startsWith("/"));
}

export interface Confining {
  variables: Sorted;
  needs: Needs;
  /** Where the agents' CLIs keep their logins. */
  logins: string[];
  /** The top of the checkout or clone that stands in for the workspace. */
  copy?: string;
}

/** Completes `mounts` with a home, and with a view of the copy. */
export function confine(job: Job, mounts: Mounts, { variables, needs, logins, copy }: Confining): Confined {
  const { environment, settings, workspace } = job;
  const { env, withheld } = variables;
  const { sandbox } = environment;
  if (sandbox === "none") return { sandbox, wrapper: [], mounts, rules: [], withheld: Object.keys(withheld) };
  // A shell's record of where it has been says nothing of what a command needs.
  const { OLDPWD, _, ...named } = env;
  const mentions = [
    ...mounts.mentions,
    ...Object.values(named),
    sandbox === "seatbelt" ? shortPathTo(mounts.temp) : "",
  ];
  const passed = withholdFrom(env, NO_NEEDS.variable, NO_NEEDS.variable).withheld;
  const secretive = Object.fromEntries(Object.entries(withheld).filter(([name]) => !(name in env)));
  const home = homeFor({
    env,
    mentions,
    credentials: [
      ...logins,
      ...pathsIn(secretive),
      ...[workspace.root, environment.home].map((dir) => join(dir, ".env")),
    ],
    opened: [
      ...settings.readable.map((path) => pathFrom(environment.home, path)),
      ...needs.files,
      ...pathsIn(passed),
    ].flatMap((path) => [path, realPath(path) ?? path]),
    workerDir: environment.dir,
  });
  const views = copy && sandbox === "bwrap" ? viewsOf({ ...job, root: copy }, mentions) : [];
  const whole = { ...mounts, mentions, home, views };
  const rules = rulesFor(whole);
  return {
    sandbox,
    wrapper: sandboxArgs(sandbox, whole, rules),
    mounts: whole,
    rules,
    withheld: Object.keys(withheld),
  };
}
