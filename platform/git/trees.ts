import { messageOf } from "../../text/errors.ts";
import { clip } from "../../text/words.ts";
import { type Git, GitError } from "./git.ts";

export const SYMLINK = "120000";
export const GITLINK = "160000";
export const ABSENT = "000000";

export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
}

/** One path that differs between two trees. A rename is a deletion and an addition. */
export interface Change extends TreeEntry {
  oldMode: string;
  oldId: string;
}

export async function listTree(git: Git, tree: string, ...narrowing: string[]): Promise<TreeEntry[]> {
  const rows = await git.list(["ls-tree", "-r", "-z", "--full-tree", tree, ...narrowing]);
  return rows.map((row) => {
    const tab = row.indexOf("\t");
    const [mode = "", , id = ""] = row.slice(0, tab).split(" ");
    return { mode, id, path: row.slice(tab + 1) };
  });
}

export function changesBetween(git: Git, from: string, to: string): Promise<Change[]> {
  return changesOf(git, "diff-tree", from, to);
}

/** How the tracked files of the work tree differ from `commit`. A file that was only touched counts too. */
export function changesSince(git: Git, commit: string): Promise<Change[]> {
  return changesOf(git, "diff-index", commit);
}

async function changesOf(git: Git, command: string, ...revisions: string[]): Promise<Change[]> {
  const fields = await git.list([command, "-r", "-z", "--no-renames", "--ignore-submodules=none", ...revisions, "--"]);
  const changes: Change[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode = "", mode = "", oldId = "", id = ""] = (fields[at] ?? "").slice(1).split(" ");
    changes.push({ oldMode, mode, oldId, id, path: fields[at + 1] ?? "" });
  }
  return changes;
}

/** Records `paths` in the index as the work tree has them now: changed, added or gone. */
export async function stage(git: Git, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], `${paths.join("\0")}\0`);
}

/**
 * The tree of everything in the work tree that is tracked or not ignored.
 * `git add` will not do: it runs Git inside nested repositories, with their config.
 */
export async function snapshotTree(git: Git): Promise<string> {
  const paths = await git.list(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
  await stage(
    git,
    paths.filter((path) => !path.endsWith("/")),
  );
  return git.run(["write-tree"]);
}

/** The start of the diff of `range`, for a reader. It says so wherever it is not whole. */
export async function boundedDiff(git: Git, range: string, bytes: number): Promise<string> {
  const output = git.stream(["diff", "--stat", "--patch", "--no-ext-diff", range, "--"]);
  let diff = "";
  try {
    for await (const chunk of output.setEncoding("utf8")) {
      diff += chunk;
      if (diff.length > bytes) return `${clip(diff, bytes)}\n[pfc: the rest of this diff is left out]\n`;
    }
    return diff;
  } catch (error) {
    return `${diff}\n[pfc: this diff is not whole, because ${messageOf(error)}]\n`;
  }
}

/** The tree of the real merge of two commits, or the files that conflict. */
export async function mergeTrees(
  git: Git,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const flags = ["--write-tree", "--allow-unrelated-histories", "--name-only", "--no-messages", "-z"];
  const args = ["merge-tree", ...flags, ours, theirs];
  const result = await git.attempt(args);
  const [tree, ...files] = result.stdout.toString().split("\0").filter(Boolean);
  if (!tree || (result.code !== 0 && result.code !== 1)) throw new GitError(args, result);
  return { tree, conflicts: result.code === 0 ? [] : files.length > 0 ? files : ["a renamed folder"] };
}
