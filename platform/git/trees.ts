import { join } from "node:path";
import { messageOf } from "../../text/errors.ts";
import { clip } from "../../text/words.ts";
import { inScratch } from "../files.ts";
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

const RAW_CHANGES = ["-r", "-z", "--no-renames", "--ignore-submodules=none"];

function changeOf(header = "", path = ""): Change {
  const [oldMode = "", mode = "", oldId = "", id = ""] = header.slice(1).split(" ");
  return { oldMode, mode, oldId, id, path };
}

async function changesOf(git: Git, command: string, ...revisions: string[]): Promise<Change[]> {
  const fields = await git.list([command, ...RAW_CHANGES, ...revisions, "--"]);
  return Array.from({ length: fields.length / 2 }, (_, index) => changeOf(fields[2 * index], fields[2 * index + 1]));
}

/** What each commit changes from the one given as its parent, or else from its own parent, in one call. */
export async function changesOfEach(git: Git, steps: { commit: string; parent?: string }[]): Promise<Change[][]> {
  const input = steps.map(({ commit, parent }) => `${commit}${parent ? ` ${parent}` : ""}\n`).join("");
  const fields = await git.list(["diff-tree", "--stdin", "--always", ...RAW_CHANGES], input);
  const all: Change[][] = [];
  for (let at = 0; at < fields.length; at++) {
    if (fields[at]?.startsWith(":")) all.at(-1)?.push(changeOf(fields[at], fields[++at]));
    else all.push([]);
  }
  if (all.length !== steps.length) throw new Error("git diff-tree skipped a commit");
  return all;
}

/** Records `paths` in the index as the work tree has them now: changed, added or gone. */
export async function stage(git: Git, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], `${paths.join("\0")}\0`);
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

/** Whether any commit of any ref has had this path. */
export async function everTracked(git: Git, path: string): Promise<boolean> {
  return Boolean(await git.run(["log", "--all", "--full-history", "-1", "--format=%H", "--", `:(literal)${path}`]));
}

/** The lines of all of a commit's text files. */
export async function linesIn(git: Git, commit: string): Promise<number> {
  const empty = await git.run(["hash-object", "-t", "tree", "/dev/null"]);

  const rows = await git.list(["diff-tree", "-r", "--numstat", "--no-ext-diff", "--no-textconv", "-z", empty, commit]);
  return rows.reduce((sum, row) => sum + (Number.parseInt(row, 10) || 0), 0);
}

/** `tree` with these entries in place of its own. */
export function withEntries(git: Git, tree: string, entries: TreeEntry[]): Promise<string> {
  return inScratch(async (scratch) => {
    const staging = git.with({ env: { GIT_INDEX_FILE: join(scratch, "index") } });
    await staging.run(["read-tree", tree]);
    await staging.run(
      ["update-index", "-z", "--index-info"],
      entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join(""),
    );
    return staging.run(["write-tree"]);
  });
}
