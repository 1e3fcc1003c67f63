import { hasChange, removesLines, repeatsLines } from "../../platform/git/changes.ts";
import type { Change } from "../../platform/git/trees.ts";
import { changesBetween, changesOfEach } from "../../platform/git/trees.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Move } from "../../run/state.ts";
import { changeOf, filesOf, stepsTouching } from "../../run/steps.ts";
import type { Runtime } from "../../run/store/runtime.ts";

/** The steps of main whose change would be gone if `tree`, made on the commit `head`, took main's place. */
export async function stepsLost({ git, state }: Runtime, main: Revision, head: string, tree: string): Promise<Move[]> {
  const differing = new Set((await changesBetween(git, main.tree, tree)).map(({ path }) => path));
  const unseen = new Set(await git.list(["rev-list", main.commit, `^${head}`]));
  const lacking: { move: Move; files: string[]; seen: boolean; lost: boolean }[] = [];
  for (const move of await stepsTouching(
    git,
    state.moves.filter(({ commit, owner }) => !state.removed.has(commit) && !owner?.reverts?.by_pfc),
    [...differing],
  )) {
    const { from, to } = await changeOf(git, move);
    if (await hasChange(git, { from, to }, tree)) continue;
    // A lane that built on its own pull request has the work, though not the step that merged it.
    const seen = !unseen.has((await git.resolve(`${move.commit}^2`)) ?? move.commit);
    const undone = (at: string): Promise<boolean> => hasChange(git, { from: to, to: from }, at);
    const lost =
      ((await undone(tree)) && !(await undone(main.tree))) ||
      (!seen && (await hasChange(git, { from, to }, main.tree)));
    lacking.push({ move, files: await filesOf(git, move), seen, lost });
  }
  // When steps rewrote each other's lines, Git shows only the first as undone and the last as missing. The steps
  // between are lost with them.
  const goesWith = (one: (typeof lacking)[number], other: (typeof lacking)[number]): boolean =>
    (!one.seen || other.move.seq <= one.move.seq) &&
    other.files.some((path) => differing.has(path) && one.files.includes(path));
  return lacking.filter((one) => lacking.some((other) => other.lost && goesWith(one, other))).map(({ move }) => move);
}

const STEPS_LOOKED_AT = 20;
const MOST_FILES_READ = 400;

/**
 * The recent wins that a new step of main takes back line for line, as a squashed merge or a `git revert` can.
 * `changes` are what that step does to main.
 */
export async function stepsUndone({ git, state }: Runtime, changes: Change[]): Promise<Move[]> {
  const now = new Map(changes.map((change) => [change.path, change]));
  // A win is undone only if every one of its files changes again.
  const suspects = state.moves
    .slice(-10 * STEPS_LOOKED_AT)
    .filter(
      ({ commit, how, files }) =>
        how !== "adoption" && !state.removed.has(commit) && files.every((path) => now.has(path)),
    )
    .slice(-STEPS_LOOKED_AT);
  if (suspects.length === 0) return [];
  const steps = await changesOfEach(
    git,
    suspects.map(({ commit }) => ({
      commit,
      parent:
        state.moves[state.moves.findLastIndex((one) => one.commit === commit) - 1]?.commit ?? state.baseline.commit,
    })),
  );
  const ids = [
    ...new Set(
      steps
        .flat()
        .flatMap((own) => [own, now.get(own.path) ?? own])
        .flatMap(({ id, oldId }) => [id, oldId]),
    ),
  ].slice(-MOST_FILES_READ);
  const blobs = await git.objects(ids);
  const text = (id: string): string => blobs[ids.indexOf(id)]?.toString("latin1") ?? id;
  const isUndone = ({ path, oldId, id }: Change): boolean => {
    const next = now.get(path);
    if (!next || next.id === oldId) return next !== undefined;
    const reversal = { before: text(id), after: text(oldId), main: text(next.oldId) };
    // Lines that a change added also disappear when someone rewrites them, and that is not an undoing of the change.
    return (
      removesLines(text(oldId), text(id)) &&
      repeatsLines({ ...reversal, now: text(next.id) }) &&
      !repeatsLines({ ...reversal, now: reversal.main })
    );
  };
  return suspects.filter((_, index) => steps[index]?.every(isUndone));
}
