import { speaksToForge } from "../../platform/git/agent-words.ts";
import { hasChange } from "../../platform/git/changes.ts";
import { changesBetween, mergeTrees } from "../../platform/git/trees.ts";
import { violationBetween } from "../../receipts/path-rules.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Candidate, Car, Obstacle } from "../../run/events.ts";
import { revertedMoves, showMove } from "../../run/lookups.ts";
import type { Move } from "../../run/state.ts";
import { changeOf, filesOf, stepsTouching } from "../../run/steps.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { listSome, short } from "../../text/words.ts";

// The rules that keep a tree from landing, whatever it scores. No verdict is signed for such a tree, so the gate
// refuses it too.

const MERGES_LOOKED_AT = 20;

/** Why going from one tree to another breaks the path rules, if it does. */
export async function violationOf({ git, state }: Runtime, from: string, to: string): Promise<string | undefined> {
  const { policy, flow } = state;
  const ruled = policy && (flow.gated || policy.strict || policy.paths.length + policy.protect.length > 0);
  return ruled ? violationBetween(git, policy, from, to) : undefined;
}

/** Whether `commit` descends from the owner's last adoption or revert. What pfc took out, its kept seed keeps out. */
export async function hasOwnersChanges({ git, state }: Runtime, commit: string): Promise<boolean> {
  const last = state.adoptions.findLast(({ owner }) => !owner?.reverts?.by_pfc);
  return !last || git.isAncestor(last.commit, commit);
}

/** The reverted steps whose change `tree` would bring back to `main`. */
export async function revertedIn(
  { git, state }: Runtime,
  main: string,
  tree: string,
): Promise<ReturnType<typeof revertedMoves>> {
  const found: ReturnType<typeof revertedMoves> = [];
  for (const reverted of revertedMoves(state)) {
    const change = await changeOf(git, reverted.move);
    if ((await hasChange(git, change, tree, main)) && !(await hasChange(git, change, main))) found.push(reverted);
  }
  return found;
}

/** A step of main whose files a merge in `work` kept in their older form with no conflict, as `git merge -s ours` does. */
async function droppedInMerge(
  { git, state }: Runtime,
  main: Revision,
  work: string,
  tree: string,
): Promise<{ move: Move; paths: string[] } | undefined> {
  if (state.moves.length === 0) return undefined;
  const differing = async (from: string, to: string): Promise<Set<string>> =>
    new Set((await changesBetween(git, from, to)).map(({ path }) => path));
  const merges = await git.list(["rev-list", "--merges", "--parents", `-${MERGES_LOOKED_AT}`, work, `^${main.commit}`]);
  for (const [merge = "", first = "", second = ""] of merges.map((row) => row.split(" "))) {
    const real = await mergeTrees(git, first, second);
    const [altered, touched] = [await differing(real.tree, merge), await differing(main.tree, tree)];
    const suspect = [...altered].filter((path) => touched.has(path) && !real.conflicts.includes(path));
    for (const [older, newer] of suspect.length > 0
      ? ([
          [first, second],
          [second, first],
        ] as const)
      : []) {
      const [brought, taken] = [
        new Set(await git.list(["rev-list", newer, `^${older}`])),
        await differing(older, merge),
      ];
      const kept = suspect.filter((path) => !taken.has(path));
      // A lane that mends what pfc took out keeps its own files.
      const steps = state.moves.filter(
        ({ commit, owner }) => brought.has(commit) && !state.removed.has(commit) && !owner?.reverts?.by_pfc,
      );
      for (const move of await stepsTouching(git, steps, kept)) {
        if (await hasChange(git, await changeOf(git, move), tree)) continue;
        return { move, paths: (await filesOf(git, move)).filter((path) => kept.includes(path)) };
      }
    }
  }
  return undefined;
}

/** Why `tree`, which is `work` or its merge, may not replace `main`. */
export async function obstacleTo(
  run: Runtime,
  main: Revision,
  work: Revision,
  tree: string,
): Promise<Obstacle | undefined> {
  const violation = await violationOf(run, main.tree, tree);
  if (violation) return { cause: "protected", text: violation };
  // The bridge pushes commits as they are, since receipts name them.
  const speaks = run.state.settings.bridge && (await speaksToForge(run.git, work.commit, main.commit));
  if (speaks)
    return {
      cause: "protected",
      text: `has the commit ${short(speaks)}, whose message would close an issue or mention a person on the owner's forge. Reword it with no "#" or "@"`,
    };
  const [reverted] = await revertedIn(run, main.tree, tree);
  if (reverted)
    return {
      cause: "reverted",
      text: `brings back ${showMove(reverted.move)}, which the owner reverted: ${reverted.reason}`,
    };
  const dropped = await droppedInMerge(run, main, work.commit, tree);
  if (!dropped) return undefined;
  const { move, paths } = dropped;
  const what = move.how === "adoption" ? "the owner's change" : `the change of ${showMove(move)}`;
  const rival =
    move.how === "adoption" ? "" : ". If your design is to take the place of main's, submit it without that merge";
  return { cause: "stale", text: `has a merge that drops ${what} to ${listSome(paths)}${rival}` };
}

/** The real merge of `work` with `main`. */
export async function mergeOnto(
  run: Runtime,
  main: Revision,
  work: Revision,
): Promise<{ merged: Candidate; conflicts: string[] }> {
  const { git } = run;
  const [fork, { tree, conflicts }] = await Promise.all([
    git.ask(["merge-base", main.commit, work.commit]),
    mergeTrees(git, main.commit, work.commit),
  ]);
  if (conflicts.length === 0) {
    const [commit, obstacle] = await Promise.all([
      fork === main.commit
        ? work.commit
        : git.commitTree(tree, [main.commit, work.commit], `Try ${short(work.commit)} with main`),
      obstacleTo(run, main, work, tree),
    ]);
    return { merged: { commit, tree, obstacle }, conflicts };
  }
  // If the work also breaks the path rules, that is the better reason to give, since mending the conflict would not
  // help.
  const violation = fork && (await violationOf(run, fork, work.tree));
  const obstacle: Obstacle = violation
    ? { cause: "protected", text: violation }
    : { cause: "conflict", text: `conflicts in ${listSome(conflicts)}. Merge origin/main and submit again.` };
  return { merged: { commit: work.commit, tree, obstacle }, conflicts };
}

/** The trees that a pull request could put in place of `base`. */
export async function buildCar(run: Runtime, base: Revision, work: Revision): Promise<Car> {
  const differs = ({ commit, tree, obstacle }: Candidate): Candidate =>
    tree === base.tree && !obstacle
      ? { commit, tree, obstacle: { cause: "worse", text: "has the same files as main, which is no improvement" } }
      : { commit, tree, obstacle };
  const { merged, conflicts } = await mergeOnto(run, base, work);
  if (merged.tree === work.tree && conflicts.length === 0) return { merged: differs(merged) };
  const obstacle: Obstacle | undefined = (await hasOwnersChanges(run, work.commit))
    ? await obstacleTo(run, base, work, work.tree)
    : { cause: "stale", text: "is from before the owner last changed main, so it can land only merged with that" };
  return { merged: differs(merged), own: differs({ ...work, obstacle }) };
}
