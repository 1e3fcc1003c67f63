import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, relative } from "node:path";
import { innerPaths, isWithin, leadsOutside } from "../platform/files.ts";
import type { Env } from "../platform/git/git.ts";
import type { Mounts, View } from "../platform/sandbox-rules.ts";
import type { Workspace } from "../run/events.ts";
import type { Settings } from "../settings/settings.ts";
import type { WorkerEnvironment } from "./environment.ts";
import { namedUnder } from "./mentions.ts";
import { pythonEnv } from "./python-paths.ts";

// A command in a checkout must use that checkout's sources and its own build. Whatever the owner has installed or
// exported still leads to the workspace, or to one build folder for all.

/** A checkout or a lane's clone, and the run that it belongs to. */
export interface Copy {
  root: string;
  environment: Pick<WorkerEnvironment, "dir" | "home">;
  settings: Settings;
  workspace: Workspace;
}

/** Variables that give a tool one folder for every checkout's build. */
const BUILD_FOLDERS = [
  ...["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "ZIG_LOCAL_CACHE_DIR", "CABAL_BUILDDIR"],
  ...["UV_PROJECT_ENVIRONMENT", "PYTHONPYCACHEPREFIX", "TORCH_EXTENSIONS_DIR", "NUMBA_CACHE_DIR", "TOX_WORK_DIR"],
  ...["MIX_BUILD_PATH", "MIX_BUILD_ROOT", "DUNE_BUILD_DIR", "KBUILD_OUTPUT", "MAKEOBJDIR", "MAKEOBJDIRPREFIX"],
];

/** Cargo's own settings can name such folders too. The variables outrank those. */
function cargoFolders({ CARGO_HOME = join(homedir(), ".cargo") }: Env): string[] {
  const files = ["config.toml", "config"].map((name) => join(CARGO_HOME, name)).filter(existsSync);
  const text = files.map((file) => readFileSync(file, "utf8")).join("\n");
  return [...text.matchAll(/^[^#\n]*\b(target|build)-dir\s*=/gm)].map(([, kind]) =>
    kind === "target" ? "CARGO_TARGET_DIR" : "CARGO_BUILD_BUILD_DIR",
  );
}

/** Moves each build folder that `env` would share into `builds`. */
export function buildEnv(env: Env, builds: string): Env {
  const shared = BUILD_FOLDERS.filter((name) => leadsOutside(env[name] ?? ""));
  const configured = cargoFolders(env).filter((name) => !env[name]);
  return Object.fromEntries([...shared, ...configured].map((name) => [name, join(builds, name.toLowerCase())]));
}

/** Where the owner's sources lie on this machine, and their place in the copy. A worker has its own, beside its links. */
function sourcesOf({ root, environment: { home }, settings, workspace }: Copy): Omit<View, "kept">[] {
  const hasOwn = !isWithin(workspace.root, home) && innerPaths(settings.link).length > 0;
  return [
    ...(hasOwn ? [{ at: home, from: join(root, workspace.subdir) }] : []),
    { at: workspace.root, from: root },
  ].filter(({ at }) => existsSync(at) && !isWithin(at, homedir()) && !isWithin(at, root));
}

const tracked = new Map<string, boolean>();

export function isTracked(workspace: string, path: string): boolean {
  if (!tracked.has(path))
    tracked.set(path, spawnSync("git", ["ls-files", "--", `:(literal)${path}`], { cwd: workspace }).stdout?.length > 0);
  return tracked.get(path) === true;
}

/** The first part of `path` that the copy lacks, if it lacks one. */
function lacking({ at, from }: Omit<View, "kept">, path: string): string | undefined {
  const parts = relative(at, path).split("/");
  const ways = parts.map((_, index) => parts.slice(0, index + 1).join("/"));
  const first = ways.find((way) => !existsSync(join(from, way)));
  return first && join(at, first);
}

/**
 * Shows the copy at the workspace's own path. Two things stay the owner's when `mentions` name them: a file, such as
 * a grader or an agent, and an ignored folder, such as an environment on PATH.
 */
export function viewsOf(copy: Copy, mentions: Mounts["mentions"]): View[] {
  return sourcesOf(copy).map((sources) => ({
    ...sources,
    kept: namedUnder(sources.at, mentions).flatMap((path) => {
      const absent = lacking(sources, path);
      if (absent && existsSync(absent) && !isTracked(sources.at, absent)) return [absent];
      return existsSync(path) && statSync(path).isFile() ? [path] : [];
    }),
  }));
}

/** For a command that has no such view: points search paths, and Python's editable installs, at the copy. */
export function mappedEnv(copy: Copy, env: Env): Env {
  const [sources] = sourcesOf(copy);
  if (!sources) return {};
  const { at, from } = sources;
  const moved = (path: string): string =>
    path.startsWith("/") && isWithin(at, path) && !lacking(sources, path) ? join(from, relative(at, path)) : path;
  const paths = Object.entries(env).flatMap(([name, value]) =>
    /PATH$|^(PERL5|RUBY)LIB$/.test(name) && value?.includes(at)
      ? [[name, value.split(delimiter).map(moved).join(delimiter)]]
      : [],
  );
  const mapped: Env = Object.fromEntries(paths);
  return { ...mapped, ...pythonEnv(copy.environment.dir, at, from, { ...env, ...mapped }) };
}

/** `env` for an evaluation. Its builds lie in the checkout, so that they are cached with all else that setup makes. */
export function checkoutEnv(copy: Copy, env: Env, hasView: boolean): Env {
  const own = { ...env, ...buildEnv(env, join(copy.root, ".pfc-builds")) };
  return hasView ? own : { ...own, ...mappedEnv(copy, own) };
}
