import type { Git } from "../platform/git/git.ts";
import { GITLINK, listTree, SYMLINK } from "../platform/git/trees.ts";
import { count, listSome, shellQuote } from "../text/words.ts";
import { defaultMatcher, globMatcher, type PathRules, pathJudge } from "./path-rules.ts";
import type { Policy } from "./policy.ts";
import { ANY_PROJECT, ECOSYSTEMS } from "./protection/conventions.ts";
import { extensionOf, isSource, type Project, Reach } from "./protection/reach.ts";

// Protection by default: whatever is not the program is the judge, and lanes may not change the judge.

export type Commands = Pick<Policy, "eval" | "dir" | "setup" | "check" | "same" | "holdout" | "time"> &
  Partial<Pick<Policy, "paths">>;

const LARGEST_SCRIPT = 256 * 1024;
const MOST_BENCHMARKS_READ = 50;

export async function projectAt(git: Git, tree: string): Promise<Project> {
  const rows = (await git.list(["ls-tree", "-r", "-l", "-z", "--full-tree", tree])).map((row) => {
    const tab = row.indexOf("\t");
    const [mode, , id = "", size] = row.slice(0, tab).split(/ +/);
    const file = { id, size: Number(size), executable: mode === "100755", symlink: mode === SYMLINK };
    return [row.slice(tab + 1), file] as const;
  });
  const files = new Map(rows);
  const texts = new Map<string, Promise<string>>();
  const textOf = async (id: string): Promise<string> => {
    const bytes = await git.bytes(["cat-file", "blob", id]);
    return bytes.includes(0) ? "" : new TextDecoder().decode(bytes);
  };
  return {
    files,
    read(path: string): Promise<string> {
      const file = files.get(path);
      if (file && file.size <= LARGEST_SCRIPT && !texts.has(path)) texts.set(path, textOf(file.id));
      return texts.get(path) ?? Promise.resolve("");
    },
  };
}

function conventionsOf(paths: string[]): string[] {
  const extensions = new Set(paths.map(extensionOf));
  const present = Object.values(ECOSYSTEMS).filter(({ sources }) => sources.some((one) => extensions.has(one)));
  return [...ANY_PROJECT, ...present.flatMap(({ judge }) => judge)];
}

/** With `paths: [answers]` and a scorer that reads every file in that folder, the owner can only mean those files. */
function unlessMeant(reached: string[], { paths = [], dir }: Commands, files: string[]): string[] {
  const isReached = globMatcher(reached, "", false);
  const meant = paths
    .filter((entry) => !/^[.*/]*$/.test(entry))
    .map((entry) => files.filter(globMatcher([entry], dir, false)).filter((path) => !/\.(md|gitignore)$/.test(path)))
    .filter((named) => named.every(isReached))
    .flat();
  return reached.filter((glob) => !meant.some(globMatcher([glob], "", false)));
}

/** The globs to protect. They start at the top of the tree, and one that starts with a slash is a path that a command reaches. */
export async function protectionOf(project: Project, commands: Commands): Promise<string[]> {
  const { dir } = commands;
  const paths = [...project.files.keys()];
  const conventions = conventionsOf(paths);
  const reach = (command = "", timed = false): Promise<Reach> => new Reach(project, timed).command(command, dir);
  const [scoring, building] = [await reach(commands.eval, commands.time !== undefined), await reach(commands.setup)];
  const checking = [await reach(commands.check), await reach(commands.same), await reach(commands.holdout)];

  const conventional = globMatcher(conventions, "", true);
  const benchmarks = paths.filter((path) => /bench/i.test(path) && isSource(path) && conventional(path));
  for (const path of benchmarks.slice(0, MOST_BENCHMARKS_READ)) await scoring.harness(path, dir);

  // An evaluator such as `wc -c < index.html` runs no program, so the files that it reads are what lanes must improve.
  const hasCode = paths.some(isSource) || scoring.program.size > 0;
  const measuresFiles = !hasCode || !scoring.runsCode;
  const measured = globMatcher(measuresFiles ? [...scoring.data].map((path) => `/${path}`) : [], "", false);
  const withInputs = [
    ...(measuresFiles ? [] : [scoring, building]),
    ...checking.filter((one) => hasCode && one.runsCode),
  ];
  const inputs = withInputs.flatMap(({ data }) => [...data]).filter((path) => !measured(path));

  // `same` and `check` may well name the program that the evaluator runs.
  const others = [building, ...checking]
    .flatMap(({ judge }) => [...judge])
    .filter((path) => !scoring.program.has(path));
  const rules = [scoring, building, ...checking].flatMap((one) => [...one.rules]);
  const reached = [...scoring.judge, ...others, ...inputs].map((path) => `/${path}`);
  return [...new Set([...unlessMeant(reached, commands, paths), ...rules, ...conventions])];
}

/** The files of `tree` that lanes may change. */
export async function openFiles(git: Git, tree: string, rules: PathRules): Promise<string[]> {
  const judge = pathJudge(rules);
  const entries = await listTree(git, tree);
  return entries
    .filter(({ mode, path }) => mode !== GITLINK && judge([{ path }]) === undefined)
    .map(({ path }) => path);
}

/** The files that are protected only because a command reaches them. One of them may be the very file to improve. */
export function reachedFiles(rules: PathRules, files: string[]): string[] {
  const { default_protect = [] } = rules;
  const byConvention = defaultMatcher({ ...rules, default_protect: default_protect.filter((glob) => glob[0] !== "/") });
  return files.filter(defaultMatcher(rules)).filter((path) => !byConvention(path));
}

/** The shortest names for `some` of `files`, largest first. A folder stands for its files if `some` has them all. */
function inShort(some: string[], files: string[]): string[] {
  const chosen = new Set(some);
  const foldersOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
  const mixed = new Set(files.filter((path) => !chosen.has(path)).flatMap(foldersOf));
  const sizes = new Map<string, number>();
  for (const path of some) {
    const name = foldersOf(path).find((folder) => !mixed.has(folder)) ?? path;
    sizes.set(name, (sizes.get(name) ?? 0) + (name.startsWith(".") ? 0 : 1));
  }
  return [...sizes].sort(([, one], [, other]) => other - one).map(([name]) => name);
}

/** A few lines for the owner on what lanes may change among `files`, and what they may not. */
export function describeProtection(rules: PathRules, files: string[]): string[] {
  const judge = pathJudge(rules);
  const open = files.filter((path) => judge([{ path }]) === undefined);
  const names = open.some(isSource) ? inShort(open.filter(isSource), files.filter(isSource)) : inShort(open, files);
  const such = open.length > 0 ? `, such as ${listSome(names, 6)}` : "";
  const mayChange = `Lanes may change ${open.length} of ${count(files.length, "file")}${such}.`;
  // What `paths` leaves out anyway needs no mention.
  const asked = rules.paths.length > 0 ? files.filter(globMatcher(rules.paths, rules.dir, false)) : files;
  const guarded = asked.filter(defaultMatcher(rules));
  if (guarded.length === 0) return [mayChange];
  const reached = reachedFiles(rules, guarded);
  const listed = inShort(guarded, files).sort((one, other) => +reached.includes(other) - +reached.includes(one));
  const flags = [...(rules.paths.length > 0 ? rules.paths : ["."]), "FILE"].map(
    (path) => `--paths ${shellQuote(path)}`,
  );
  return [
    mayChange,
    `Protected as tests, benchmarks, their data or build rules: ${listSome(listed, 10)}. To open one: ${flags.join(" ")}`,
  ];
}

/** The same lines for `tree`, also before the run has signed its protection. */
export async function protectionLines(git: Git, tree: string, policy: Policy): Promise<string[]> {
  const project = await projectAt(git, tree);
  const { default_protect = await protectionOf(project, policy) } = policy;
  return describeProtection({ ...policy, default_protect }, [...project.files.keys()]);
}
