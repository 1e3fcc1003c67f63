import type { Git } from "./git.ts";
import type { TreeEntry } from "./trees.ts";
import { changesBetween, mergeTrees } from "./trees.ts";

// Whether a tree holds a change, and how to take one out.

/** A change, as the two revisions that it lies between. */
export interface Span {
  from: string;
  to: string;
}

/** One file as it was before and after a change, as it is in the tree in question, and as main has it. */
export type Versions = Record<"before" | "after" | "now" | "main", string>;

function lineCounter(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of text.split("\n").map((one) => one.trim())) if (line) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

export function removesLines(before: string, after: string): boolean {
  const kept = lineCounter(after);
  return [...lineCounter(before)].some(([line, amount]) => amount > (kept.get(line) ?? 0));
}

/** Whether `now` has every line that the change added, and none that it removed, wherever they stand or are indented. */
export function repeatsLines({ before, after, now, main }: Versions): boolean {
  const [was, became, is, inMain] = [lineCounter(before), lineCounter(after), lineCounter(now), lineCounter(main)];
  const growth = (line: string, from: typeof was, to: typeof was): number =>
    (to.get(line) ?? 0) - (from.get(line) ?? 0);
  const changed = [...new Set([...was.keys(), ...became.keys()])].filter((line) => growth(line, was, became) !== 0);
  // A common line, such as a brace, may have been added or removed by other edits since. So its count is also compared
  // with main's.
  const repeated = (line: string): boolean =>
    [was, inMain].some((start) => growth(line, start, is) / growth(line, was, became) >= 1);
  return changed.length > 0 && changed.every(repeated);
}

/** Whether `tree` has the whole of a change, line for line. `main` is the tree that it would replace. */
export async function hasChange(git: Git, { from, to }: Span, tree: string, main = tree): Promise<boolean> {
  const byPath = async (other: string): Promise<Map<string, TreeEntry>> =>
    new Map((await changesBetween(git, to, other)).map((change) => [change.path, change]));
  const [changes, inTree, inMain] = await Promise.all([changesBetween(git, from, to), byPath(tree), byPath(main)]);
  for (const { path, oldId, id } of changes) {
    const now = inTree.get(path);
    if (!now) continue;
    const blobs = await git.objects([oldId, id, now.id, inMain.get(path)?.id ?? id]);
    const text = (index: number): string => blobs[index]?.toString("latin1") ?? "";
    if (!repeatsLines({ before: text(0), after: text(1), now: text(2), main: text(3) })) return false;
  }
  return changes.length > 0;
}

/** `tree` with a change made on it, as `git cherry-pick` would do it. */
export async function withChange(git: Git, tree: string, { from, to }: Span): ReturnType<typeof mergeTrees> {
  // Git 2.38 cannot be told a merge's base, so both sides are made children of it.
  const child = (files: string): Promise<string> => git.commitTree(`${files}^{tree}`, [from], "One side of a pick");
  return mergeTrees(git, await child(tree), await child(to));
}
