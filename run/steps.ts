import type { Span } from "../platform/git/changes.ts";
import type { Git } from "../platform/git/git.ts";
import { changesBetween } from "../platform/git/trees.ts";
import type { PastStep } from "./lookups.ts";
import type { Move } from "./state.ts";

// What the steps of main changed, as Git has it.

/** The journal keeps this many of a step's files. */
export const FILES_KEPT = 50;

/** Whether a step may have changed one of `paths`. For a step with a long list, only Git can tell. */
export function mayTouch({ files }: Move, paths: Set<string>): boolean {
  return files.length >= FILES_KEPT || files.some((path) => paths.has(path));
}

/** All the files of a step. */
export async function filesOf(git: Git, { files, commit }: Move): Promise<string[]> {
  return files.length < FILES_KEPT ? files : (await changesBetween(git, `${commit}^`, commit)).map(({ path }) => path);
}

/** Those of `moves` that changed one of `paths`. */
export async function stepsTouching(git: Git, moves: Move[], paths: string[]): Promise<Move[]> {
  const wanted = new Set(paths);
  const found: Move[] = [];
  for (const move of moves)
    if (mayTouch(move, wanted) && (await filesOf(git, move)).some((path) => wanted.has(path))) found.push(move);
  return found;
}

/** A step's own change. One that displaced other work is taken from where its pull request branched. */
export async function changeOf(git: Git, { commit, displaced, how }: PastStep): Promise<Span> {
  const displacing = displaced.length > 0 && how === "merge";
  const fork = displacing ? await git.ask(["merge-base", `${commit}^1`, `${commit}^2`]) : undefined;
  return { from: fork ?? `${commit}^`, to: commit };
}
