import { posix } from "node:path";
import picomatch from "picomatch";
import { innerPaths } from "../platform/files.ts";
import type { Git } from "../platform/git/git.ts";
import type { Change } from "../platform/git/trees.ts";
import { changesBetween, GITLINK, SYMLINK } from "../platform/git/trees.ts";
import { listSome } from "../text/words.ts";
import type { Policy } from "./policy.ts";

export type PathRules = Pick<Policy, "paths" | "protect" | "link" | "dir" | "hidden" | "strict" | "default_protect">;

export interface PathChange {
  path: string;
  /** Where the path points, when it becomes a symlink. */
  target?: string;
  submodule?: boolean;
}

function alwaysProtected({ strict }: Pick<Policy, "strict">): string[] {
  return ["pfc.yaml", "TASK.md", ...(strict ? [".pfc"] : [])];
}

function literal(path: string): string {
  return path.replace(/[\\*?[\]{}()!+@|]/g, "\\$&");
}

/** Matches paths of the tree against globs that start at `dir`. A folder's name covers all that is in it. */
export function globMatcher(globs: string[], dir: string, wide: boolean): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => {
    const bare = glob.normalize().replace(/\/+$/, "");
    const anywhere = wide && !bare.includes("/") ? "**" : "";
    // The literal form is for names such as app/[id] or "data (old)".
    return [bare, literal(bare)].map((form) => posix.join(literal(dir.normalize()), anywhere, form.replace(/^\//, "")));
  });
  const all = [...new Set(patterns)].flatMap((pattern) => (pattern === "." ? ["**"] : [pattern, `${pattern}/**`]));
  const matches = picomatch(all, { dot: true, nocase: wide, nonegate: true, flags: wide ? "is" : "s" });
  return (path) => matches(path.normalize());
}

/**
 * Matches what pfc protects by default. An entry of `paths` opens a protection only by naming it: `tests/util.py` opens
 * that file of `tests`, while `src` leaves `src/a.test.js` protected.
 */
export function defaultMatcher({ default_protect = [], paths, dir }: PathRules): (path: string) => boolean {
  const matchers = default_protect.map((glob) => {
    const covers = globMatcher([glob], "", true);
    const naming = paths.filter((entry) => covers(posix.join(dir, entry)));
    return { covers, opened: globMatcher(naming, dir, false) };
  });
  return (path) => matchers.some(({ covers, opened }) => covers(path) && !opened(path));
}

function leavesTree({ path, target }: PathChange): boolean {
  if (target === undefined) return false;
  // A target such as `a/../b` could pass through another symlink, so it counts as leaving the tree.
  const upAfterDown = /(^|\/)\.\.(\/|$)/.test(target.replace(/^(\.\.?(\/+|$))*/, ""));
  const destination = posix.join(posix.dirname(path), target);
  return posix.isAbsolute(target) || upAfterDown || /^\.\.(\/|$)|(^|\/)\.git(\/|$)/i.test(destination);
}

/** Makes a function that says why changes may not land, if they may not. */
export function pathJudge(rules: PathRules): (changes: PathChange[]) => string | undefined {
  const hidden = innerPaths(rules.hidden);
  const fixed = [...alwaysProtected(rules), ...innerPaths(rules.link), ...hidden].map((path) => `./${path}`);
  // A symlink in place of a folder above hidden data would lead the evaluator to other data.
  const aboveHidden = (path: string): boolean =>
    hidden.some((one) => posix.join(rules.dir, one).startsWith(`${path}/`));
  const guarded = globMatcher([...fixed, ...rules.protect], rules.dir, true);
  // Attributes change what a checkout writes into a protected file.
  const attributes = globMatcher(rules.strict || rules.protect.length > 0 ? [".gitattributes"] : [], "", true);
  const allowed = globMatcher(rules.paths, rules.dir, false);
  const byDefault = defaultMatcher(rules);
  const checks: [string, (change: PathChange) => boolean][] = [
    [
      "changes protected paths",
      ({ path }) => guarded(path) || byDefault(path) || attributes(path) || aboveHidden(path),
    ],
    [
      `changes files outside the allowed paths (${listSome(rules.paths)})`,
      ({ path }) => rules.paths.length > 0 && !allowed(path),
    ],
    ["has symlinks that lead out of the tree", leavesTree],
    ["adds or moves submodules", ({ submodule }) => submodule === true],
  ];
  return (changes) => {
    for (const [what, broken] of checks) {
      const paths = changes.filter(broken).map(({ path }) => path);
      if (paths.length > 0) return `${what}: ${listSome(paths)}`;
    }
    return undefined;
  };
}

/** For each list of changes, why it may not land. */
export async function violationsIn(git: Git, rules: PathRules, steps: Change[][]): Promise<(string | undefined)[]> {
  const links = steps.flat().filter(({ mode }) => mode === SYMLINK);
  const contents = await git.objects(links.map(({ id }) => id));
  const targets = new Map(links.map((link, index) => [link, contents[index]?.toString()]));
  const judge = pathJudge(rules);
  return steps.map((changes) =>
    judge(
      changes.map((change) => ({ path: change.path, target: targets.get(change), submodule: change.mode === GITLINK })),
    ),
  );
}

export async function violationBetween(
  git: Git,
  rules: PathRules,
  from: string,
  to: string,
): Promise<string | undefined> {
  return (await violationsIn(git, rules, [await changesBetween(git, from, to)]))[0];
}

/** The words of a shell command that could be paths. Quoted text counts as a whole, and word by word. */
export function wordsOf(command: string): string[] {
  return [...command.matchAll(/"([^"]+)"|'([^']+)'|([^\s;&|()<>="']+)/g)].flatMap((match) => {
    const word = match[1] ?? match[2] ?? match[3] ?? "";
    return [word, ...word.split(/\s+/)];
  });
}

/** The files among `paths` that belong to the evaluator. In an older run, those are the ones that a command names. */
export function evaluatorFiles(policy: Policy, paths: string[]): string[] {
  if (policy.default_protect) return paths.filter(defaultMatcher(policy));
  const { eval: command, check = "", holdout = "", dir } = policy;
  const named = wordsOf(`${command} ${check} ${holdout}`).map((word) => posix.join(dir, word).replace(/\/$/, ""));
  return paths.filter((path) => named.some((name) => path === name || path.startsWith(`${name}/`)));
}

/** Whether a change to `paths` may change what a score means: one is protected, or named and not the lanes' to edit. */
export function touchesEvaluator(policy: Policy, paths: string[]): boolean {
  const allowed = globMatcher(policy.paths, policy.dir, false);
  const measuring =
    policy.default_protect || policy.paths.length === 0 ? paths : paths.filter((path) => !allowed(path));
  const guarded = globMatcher([...policy.protect, ...(policy.strict ? ["./.pfc"] : [])], policy.dir, true);
  return paths.some(guarded) || evaluatorFiles(policy, measuring).length > 0;
}
