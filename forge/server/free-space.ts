import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../platform/files.ts";
import { Git, PLAIN_FETCH } from "../../platform/git/git.ts";
import { KEPT_REF } from "../../platform/git/ref-names.ts";
import type { State } from "../../run/state.ts";
import type { RunFolder } from "../../run/store/folder.ts";
import { showBytes } from "../../text/units.ts";
import { listSome } from "../../text/words.ts";
import { type OnlyCopy, onlyCopiesIn } from "./only-copies.ts";

// Frees what an ended run no longer needs, and never the only copy of anything.

const PARENTS_AT_ONCE = 500;

/** A lane's clone that was not deleted. */
export interface KeptClone {
  lane: string;
  dir: string;
  why: string;
  files: OnlyCopy[];
}

/** Copies a clone's branches, tags, notes and other refs to the run's repository. False if that fails. */
async function saveRefs(git: Git, clone: string, name: string): Promise<boolean> {
  const [branches, others] = [`refs/pfc/clones/${name}/`, `refs/pfc/clone-refs/${name}/`];
  // After a resume, a new clone may use the same names for other commits.
  const earlier = await git.refs(branches, others);
  const refspecs = [`+refs/heads/*:${branches}*`, `+refs/*:${others}*`, `+HEAD:${others}HEAD`];
  const saved = await git.ask([...PLAIN_FETCH, clone, ...refspecs]);
  await keepCommits(git, [...earlier.values()]);
  return saved !== undefined;
}

/** Why a lane's clone must be kept, if it must. Its refs are copied to the run's repository in any case. */
async function reasonToKeep(folder: RunFolder, state: State, lane: string): Promise<KeptClone | undefined> {
  const home = join(folder.work, "lanes", lane);
  const dir = join(home, "repo");
  if (!existsSync(dir)) return undefined;
  const files = await onlyCopiesIn(home, folder.repo, state.main.commit);
  const sized = files.map(({ path, bytes }) => `${path} (${showBytes(bytes)})`);
  const why = [
    state.lanes.get(lane)?.unsaved && "its last turn was not saved",
    files.length > 0 && `it has the only copy of ${listSome(sized)}`,
    existsSync(join(dir, ".git", "logs", "refs", "stash")) && "it has stashed work",
    !(await saveRefs(new Git(folder.repo), dir, lane)) && "its branches could not be saved",
  ].filter(Boolean);
  return why.length > 0 ? { lane, dir, why: why.join(", and "), files } : undefined;
}

export function keptText({ lane, dir, why }: KeptClone, run: string): string {
  return `The clone of ${lane} is kept, because ${why}. It is ${dir}. To delete it: pfc clean --run ${run} --force`;
}

/** Removes checkouts, and with `force` all clones, or else those that hold no only copy. Returns the clones that it kept. */
export async function freeClones(folder: RunFolder, state: State, force = false): Promise<KeptClone[]> {
  const clones = join(folder.work, "lanes");
  const kept: KeptClone[] = [];
  for (const name of existsSync(clones) ? readdirSync(clones) : []) {
    const reason = await reasonToKeep(folder, state, name);
    if (reason && !force) kept.push(reason);
    else await removeTree(join(clones, name));
  }
  const rest = kept.length > 0 ? readdirSync(folder.work).filter((name) => name !== "lanes") : [""];
  for (const name of rest) await removeTree(join(folder.work, name));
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
