import { existsSync, readdirSync, statSync } from "node:fs";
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
import { type Copy, isTracked, viewsOf } from "./own-sources.ts";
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
      // A linked environment runs on an interpreter that is installed elsewhere.
      ...settings.link.map((link) => realPath(join(pathFrom(environment.home, link), "bin", "python"))),
    ],
  };
}

/** The paths that some variables hold, such as a key's file or an agent's socket. */
function pathsIn(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) =>
    (/^(?:unix:path=|FILE:)?(\/[^,\n]+)/.exec(value)?.[1]?.split(":") ?? [])
      // KUBECONFIG=/dev/null only turns a login off, and a folder in START_PWD holds none.
      .filter((path) => /^\/(?!dev\/null)/.test(path) && existsSync(path))
      .filter((path) => !statSync(path).isDirectory() || /HOME|CONFIG|SECRET|CREDENTIAL|CERT/.test(name)),
  );
}

/** The .env files at the top of a workspace. One that Git tracks is part of the project. */
function envFilesIn(dir: string): string[] {
  return (existsSync(dir) ? readdirSync(dir, { withFileTypes: true }) : [])
    .filter((entry) => /^\.env(\.|rc$|$)/.test(entry.name) && !entry.isDirectory())
    .map(({ name }) => join(dir, name))
    .filter((path) => !isTracked(dir, path));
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
  const envFiles = [...new Set([workspace.root, environment.home])].flatMap(envFilesIn);
  const home = homeFor({
    env,
    mentions,
    credentials: [...logins, ...pathsIn(secretive), ...envFiles],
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
