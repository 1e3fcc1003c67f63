import { hasChange, withChange } from "../../platform/git/changes.ts";
import { mergeTrees } from "../../platform/git/trees.ts";
import type { Revision } from "../../receipts/statement.ts";
import { findMerge, showMove } from "../../run/lookups.ts";
import type { Move } from "../../run/state.ts";
import { changeOf, stepsTouching } from "../../run/steps.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { Refusal } from "../../text/errors.ts";
import { listSome, shellQuote, short } from "../../text/words.ts";
import { quoted } from "../merge/push-step.ts";
import type { OwnerStep } from "./adoptions.ts";

function nameOf({ pr, commit }: Move): string {
  return pr ? String(pr) : short(commit);
}

async function conflictOf(
  { state, folder, git }: Runtime,
  moves: Move[],
  move: Move,
  conflicts: string[],
): Promise<Refusal> {
  const others = state.moves.filter(
    (one) => one.seq > move.seq && !moves.includes(one) && !state.removed.has(one.commit),
  );
  const later = await stepsTouching(git, others, conflicts);
  const merges = later.filter(({ how }) => how !== "adoption");
  const revert = (some: Move[]): string => `pfc revert ${some.map(nameOf).join(" ")} --reason TEXT`;
  const lines = [
    `Nothing was changed: taking ${showMove(move)} out conflicts in ${listSome(conflicts)}${later.length > 0 ? `, which ${listSome(later.map(showMove))} changed later` : ""}.`,
    ...(merges.length > 0 ? [`To take those out too: ${revert([...moves, ...merges])}`] : []),
    "To resolve it by hand:",
    `  git clone ${shellQuote(folder.repo)} mend && cd mend`,
    `  git revert -m 1 ${moves.map(({ commit }) => short(commit)).join(" ")}    # then resolve, and git revert --continue`,
    `  ${revert(moves)} --with HEAD --run ${state.id}`,
  ];
  return new Refusal(lines.join("\n"));
}

async function without(run: Runtime, main: Revision, moves: Move[]): Promise<string> {
  let { tree } = main;
  // A merge that was displaced or discarded is out of main already. Reverting it only keeps it out.
  for (const move of moves.filter(({ commit }) => !run.state.removed.has(commit))) {
    const result = await withChange(run.git, tree, { from: move.commit, to: `${move.commit}^` });
    if (result.conflicts.length > 0) throw await conflictOf(run, moves, move, result.conflicts);
    tree = result.tree;
  }
  return tree;
}

async function resolvedBy({ git }: Runtime, main: Revision, moves: Move[], commit: string): Promise<string> {
  const { tree, conflicts } = await mergeTrees(git, main.commit, commit);
  if (conflicts.length > 0)
    throw new Refusal(
      `Nothing was changed: ${short(commit)} conflicts with main in ${listSome(conflicts)}. Run git pull, and try again.`,
    );
  for (const move of moves) {
    if (await hasChange(git, await changeOf(git, move), tree))
      throw new Refusal(
        `Nothing was changed: main would still have all of ${showMove(move)}. Commit the revert on top of main first.`,
      );
  }
  return tree;
}

/** The step that takes merges out of `main`. `resolved` is the owner's own commit that does so, after a conflict. */
export async function revertStep(
  run: Runtime,
  main: Revision,
  names: string[],
  reason: string,
  resolved?: string,
): Promise<OwnerStep> {
  const moves = [...new Set(names.map((name) => findMerge(run.state, name, "revert")))].sort(
    (one, other) => other.seq - one.seq,
  );
  return {
    tree: await (resolved ? resolvedBy(run, main, moves, resolved) : without(run, main, moves)),
    head: resolved,
    message: `Revert ${listSome(moves.map(showMove))}\n\n${quoted(reason)}`,
    reverts: { commits: moves.map(({ commit }) => commit), reason },
  };
}
