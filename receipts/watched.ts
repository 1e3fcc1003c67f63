import { posix, relative } from "node:path";
import { isWithin, pathFrom } from "../platform/files.ts";
import type { Target } from "../platform/fingerprints.ts";
import type { ContextKind } from "./context.ts";
import { wordsOf } from "./path-rules.ts";
import { type Policy, sealsEvaluator } from "./policy.ts";
import type { Stage } from "./statement.ts";

// What an evaluation depends on beside its tree.

/**
 * The paths outside a checkout at which `command` may name a file, as in `/srv/grade.sh` or `cd ~/grader && ./run`.
 * Only the machine that runs the command can tell which of them exist.
 */
export function outsidePaths(command = ""): string[] {
  const words = wordsOf(command.replace(/>+\s*("[^"]*"|'[^']*'|[^\s;&|]+)/g, " ")).filter(Boolean);
  const outside = words.filter((word) => /^(\/|~\/|\$\{?(?!PFC_|PWD\b|TMPDIR\b)[A-Za-z_])/.test(word));
  const inFolders = outside.flatMap((folder) => words.map((word) => `${folder}/${word}`));
  return [...new Set([...outside, ...inFolders].map((path) => posix.normalize(path)))];
}

/** A lane's own command has no kind, and depends only on what `setup` does. */
export function commandsOf(policy: Policy, kind: ContextKind | undefined): Partial<Record<Stage, string>> {
  const { setup, check, same, holdout } = policy;
  if (!kind) return { setup };
  return kind === "holdout" ? { setup, eval: holdout } : { setup, check, same, eval: policy.eval };
}

/** `home` is the workspace. What lies in a linked folder and in `writable` is a cache, and is left out. */
export function watchedBy(policy: Policy, kind: ContextKind | undefined, home: string, writable: string[]): Target[] {
  const readsHidden = kind === "holdout" || (kind === "score" && sealsEvaluator(policy));
  const caches = writable.map((path) => pathFrom(home, path));
  const data = [...policy.link, ...((readsHidden && policy.hidden) || [])].map((name) => {
    const path = pathFrom(home, name);
    return { name, path, skip: caches.filter((cache) => isWithin(path, cache)).map((cache) => relative(path, cache)) };
  });
  const files = new Set(Object.values(commandsOf(policy, kind)).flatMap((command) => outsidePaths(command)));
  for (const { name } of data) files.delete(name);
  return [...data, ...[...files].map((path) => ({ name: path, path, expands: true, fileOnly: true }))];
}
