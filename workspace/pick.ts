import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Span } from "../platform/git/changes.ts";
import { withChange } from "../platform/git/changes.ts";
import type { Env } from "../platform/git/git.ts";
import { Git } from "../platform/git/git.ts";
import { changesBetween } from "../platform/git/trees.ts";
import type { Workspace } from "../run/events.ts";
import { Refusal } from "../text/errors.ts";
import { listSome } from "../text/words.ts";
import type { Imported } from "./import.ts";
import { copyLfsObjects, importWorkspace } from "./import.ts";
import { userGit } from "./inspect.ts";
// Puts chosen merges on top of the workspace, in a repository of its own, so that nothing changes until all is known.

export interface ChosenMerge {
  name: string;
  change: Span;
  message: string;
}

/** What the picks make of the workspace. */
export interface Picked {
  /** The workspace as it is, uncommitted files included, and the same with the picks. */
  start: Imported;
  end: string;
  /** The user's HEAD with a commit for each pick, or with one in all. Undefined where there is no branch to put them on. */
  head?: string;
  /** The picks that changed something. The workspace has the others already. */
  used: ChosenMerge[];
}

export class PickConflict extends Refusal {
  constructor(
    readonly pick: ChosenMerge,
    readonly files: string[],
  ) {
    super(`${pick.name} conflicts in ${listSome(files)}`);
  }
}

export async function usersIdentity(root: string): Promise<Env> {
  const env: Env = {};
  for (const who of ["AUTHOR", "COMMITTER"]) {
    const [, name, email] = /^(.*) <(.*)>/.exec((await userGit(root).ask(["var", `GIT_${who}_IDENT`])) ?? "") ?? [];
    if (!name)
      throw new Refusal(
        "Nothing was done: Git does not know your name. Set it with git config user.name and user.email.",
      );
    Object.assign(env, { [`GIT_${who}_NAME`]: name, [`GIT_${who}_EMAIL`]: email });
  }
  return env;
}

export async function stackPicks(
  git: Git,
  base: string,
  picks: ChosenMerge[],
): Promise<{ commit: string; used: ChosenMerge[] }> {
  let commit = base;
  const used: ChosenMerge[] = [];
  for (const pick of picks) {
    const { tree, conflicts } = await withChange(git, commit, pick.change);
    if (conflicts.length > 0) throw new PickConflict(pick, conflicts);
    if (tree === (await git.treeOf(commit))) continue;
    commit = await git.commitTree(tree, [commit], pick.message);
    used.push(pick);
  }
  return { commit, used };
}

/** Makes `scratch` a repository with the objects of the run's `repo`, and with the workspace as it is now. */
export async function snapshotBeside(
  scratch: string,
  repo: string,
  workspace: Workspace,
  outside: string[],
): Promise<Imported> {
  await new Git(scratch).run(["init", "--quiet", "--bare"]);
  await writeFile(join(scratch, "objects", "info", "alternates"), `${join(repo, "objects")}\n`);
  if (existsSync(join(repo, "shallow")))
    await writeFile(join(scratch, "shallow"), await readFile(join(repo, "shallow")));
  await copyLfsObjects(join(repo, "lfs", "objects"), join(scratch, "lfs", "objects"));
  return importWorkspace(scratch, workspace, outside);
}

/** Stacks the picks on the workspace, in `scratch`. */
export async function pickOnto(
  scratch: string,
  repo: string,
  workspace: Workspace,
  outside: string[],
  picks: ChosenMerge[],
  squashed?: (used: ChosenMerge[]) => string,
): Promise<Picked> {
  const plain = new Git(scratch);
  const start = await snapshotBeside(scratch, repo, workspace, outside);
  const { commit: end, used } = await stackPicks(plain, start.commit, picks);
  const tip = workspace.git ? await userGit(workspace.root).resolve("HEAD^{commit}") : undefined;
  if (!tip || used.length === 0) return { start, end, used };

  const dirty = (await changesBetween(plain, tip, start.commit)).map(({ path }) => path);
  const clashes = (await changesBetween(plain, start.commit, end))
    .map(({ path }) => path)
    .filter((path) => dirty.includes(path));
  if (clashes.length > 0)
    throw new Refusal(
      `Nothing was applied: you have uncommitted changes in ${listSome(clashes)}. Commit them, and try again.`,
    );
  const git = plain.with({ env: await usersIdentity(workspace.root) });
  const { commit } = await stackPicks(git, tip, used);
  return {
    start,
    end,
    used,
    head: squashed ? await git.commitTree(`${commit}^{tree}`, [tip], squashed(used)) : commit,
  };
}
