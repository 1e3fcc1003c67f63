import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { onlyCopies } from "../../lanes/clone-marker.ts";
import { removeTree } from "../../platform/files.ts";
import { Git, PLAIN_FETCH } from "../../platform/git/git.ts";
import { KEPT_REF } from "../../platform/git/ref-names.ts";
import type { State } from "../../run/state.ts";
import type { RunFolder } from "../../run/store/folder.ts";
import { listSome } from "../../text/words.ts";

// Frees what an ended run no longer needs, and never the only copy of anything.

const PARENTS_AT_ONCE = 500;

/**
 * Why a lane's clone must be kept, if it must. Otherwise its local branches are first copied to the run's repository.
 */
async function reasonToKeep(folder: RunFolder, { lanes }: State, name: string): Promise<string | undefined> {
  const home = join(folder.work, "lanes", name);
  const clone = join(home, "repo");
  const only = onlyCopies(home);
  if (lanes.get(name)?.unsaved) return "whose last turn was not saved";
  if (only.length > 0) return `which has the only copy of ${listSome(only, 3)}`;
  if (!existsSync(clone)) return undefined;
  if (existsSync(join(clone, ".git", "logs", "refs", "stash"))) return "which has stashed work";
  const branches = `+refs/heads/*:refs/pfc/clones/${name}/*`;
  const { code } = await new Git(folder.repo).attempt([...PLAIN_FETCH, clone, branches]);
  return code === 0 ? undefined : "whose branches could not be saved";
}

/** Removes checkouts and clones. Returns what it kept, and why. */
export async function freeClones(folder: RunFolder, state: State): Promise<string[]> {
  const clones = join(folder.work, "lanes");
  const kept: string[] = [];
  for (const name of existsSync(clones) ? readdirSync(clones) : []) {
    const reason = await reasonToKeep(folder, state, name);
    if (reason) kept.push(`${name}, ${reason}`);
    else await removeTree(join(clones, name));
  }
  await removeTree(kept.length > 0 ? join(folder.work, "checkouts") : folder.work);
  return kept;
}

/** The commits that the run may still be asked for, although no ref names them. */
export function commitsInUse({
  measurements,
  prs,
  deliverables,
  evaluations,
  ready,
  undecided,
  review,
  ideas,
}: State): string[] {
  const cars = [...ready.values(), ...undecided.values()].flatMap((queued) =>
    [...queued.cars.values()].map(({ merged }) => merged),
  );
  const named = [
    ...measurements,
    ...prs,
    ...ideas.values(),
    ...deliverables.values(),
    ...evaluations.values(),
    ...cars,
    ...(review ? [review] : []),
  ];
  return [...new Set(named.map(({ commit }) => commit))];
}

/** Makes `commits` reachable from one ref, so that they stay and can be fetched in one go. */
export async function keepCommits(git: Git, commits: string[]): Promise<void> {
  const loose = await git.list(
    ["rev-list", "--ignore-missing", "--stdin", "--not", "--all"],
    commits.map((commit) => `${commit}\n`).join(""),
  );
  const tree = await git.run(["mktree"]);
  let tip = await git.resolve(KEPT_REF);
  for (let at = 0; at < loose.length; at += PARENTS_AT_ONCE)
    tip = await git.commitTree(
      tree,
      [...(tip ? [tip] : []), ...loose.slice(at, at + PARENTS_AT_ONCE)],
      "Keep measured commits",
    );
  if (tip) await git.run(["update-ref", KEPT_REF, tip]);
}

/** Drops the saves that later ones have replaced. No server may hold the run. */
export async function freeOldSaves(folder: RunFolder, state: State): Promise<void> {
  const git = new Git(folder.repo);
  await keepCommits(git, commitsInUse(state));
  await git.run(["repack", "--quiet", "-a", "-d", "-n", "--no-write-bitmap-index"]);
  await git.run(["prune", "--expire=now"]);
}
