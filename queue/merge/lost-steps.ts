import { hasChange } from "../../platform/git/changes.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Move } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { changeOf } from "./screen.ts";

/** The steps of main whose change would be gone if `tree`, made on the commit `head`, took main's place. */
export async function stepsLost({ git, state }: Runtime, main: Revision, head: string, tree: string): Promise<Move[]> {
  const differing = new Set((await changesBetween(git, main.tree, tree)).map(({ path }) => path));
  const unseen = new Set(await git.list(["rev-list", main.commit, `^${head}`]));
  const lacking: { move: Move; seen: boolean; lost: boolean }[] = [];
  for (const move of state.moves) {
    if (state.removed.has(move.commit) || !move.files.some((path) => differing.has(path))) continue;
    const { from, to } = await changeOf(git, move);
    if (await hasChange(git, { from, to }, tree)) continue;
    // A lane that built on its own pull request has the work, though not the step that merged it.
    const seen = !unseen.has((await git.resolve(`${move.commit}^2`)) ?? move.commit);
    const undone = (at: string): Promise<boolean> => hasChange(git, { from: to, to: from }, at);
    const lost =
      ((await undone(tree)) && !(await undone(main.tree))) ||
      (!seen && (await hasChange(git, { from, to }, main.tree)));
    lacking.push({ move, seen, lost });
  }
  // Where steps rewrote each other's lines, only the first can be seen undone and the last seen missing. The rest go with them.
  const lost = lacking.filter((one) => one.lost).map(({ move }) => move);
  const goesWith = (move: Move, seen: boolean, other: Move): boolean =>
    (!seen || other.seq <= move.seq) && other.files.some((path) => differing.has(path) && move.files.includes(path));
  return lacking.filter(({ move, seen }) => lost.some((other) => goesWith(move, seen, other))).map(({ move }) => move);
}
