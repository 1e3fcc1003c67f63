import { randomUUID } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { cp, lstat, rm, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { innerPaths, inScratch } from "../platform/files.ts";
import { Git, PLAIN_FETCH } from "../platform/git/git.ts";
import { LFS_CONFIG } from "../platform/git/origin.ts";
import { SUBMODULE_REFS } from "../platform/git/ref-names.ts";
import { GITLINK, listTree, stage } from "../platform/git/trees.ts";
import { excludeLine } from "../platform/git/work-tree.ts";
import type { Revision } from "../receipts/statement.ts";
import type { Workspace } from "../run/events.ts";
import { isRepository, lfsStore, userGit } from "./inspect.ts";
import { holdsCredentials, UNCOMMITTED } from "./uncommitted.ts";

export interface Imported extends Revision {
  submodules: string[];
}

export function excludesFor(workspace: Workspace, links: string[]): string {
  return [
    workspace.excludes,
    ...innerPaths(links).map((link) => excludeLine(posix.join(workspace.subdir, link))),
    "",
  ].join("\n");
}

const OTHER_FILES = ["ls-files", "-z", "--others", "--exclude-standard"];

/** A plain folder's unignored files. A repository inside it is one entry, with a slash at its end. */
function plainFiles(root: string, excludes: string, flags: string[] = []): Promise<string[]> {
  return inScratch(async (scratch) => {
    await new Git(scratch).run(["init", "--quiet", "--bare"]);
    await writeFile(join(scratch, "excludes"), excludes);
    const git = new Git(root, {
      env: { GIT_DIR: scratch, GIT_WORK_TREE: root },
      config: { "core.excludesFile": join(scratch, "excludes") },
    });
    return git.list([...OTHER_FILES, ...flags]);
  });
}

/** The files that a checkout of the workspace holds. */
export async function workspaceFiles(workspace: Workspace, links: string[]): Promise<string[]> {
  const { root, git } = workspace;
  return git
    ? await userGit(root).list([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        ...links.map((link) => `--exclude=${excludeLine(posix.join(workspace.subdir, link))}`),
      ])
    : await plainFiles(root, excludesFor(workspace, links));
}

/** How many those are, and their bytes. */
export async function measureWorkspace(
  workspace: Workspace,
  links: string[],
): Promise<{ files: number; bytes: number }> {
  const [{ root }, paths] = [workspace, await workspaceFiles(workspace, links)];
  const sizes = (await Promise.all(paths.map((path) => lstat(join(root, path)).catch(() => undefined)))).filter(
    (stats) => stats !== undefined,
  );
  return { files: sizes.length, bytes: sizes.reduce((sum, { size }) => sum + size, 0) };
}

async function fetchHead(repo: string, root: string): Promise<string | undefined> {
  const head = await userGit(root).resolve("HEAD^{commit}");
  if (!head) return undefined;
  // With the user's settings, for safe.directory; and without checks, since old histories often fail them.
  const fetcher = userGit(repo).with({
    env: { GIT_DIR: repo },
    config: { "fetch.fsckObjects": "false", "protocol.file.allow": "always" },
  });
  await fetcher.run([...PLAIN_FETCH, "--update-shallow", root, "+HEAD:refs/pfc/imported"]);
  return head;
}

/** The user's own Git says what has changed, since it knows their line ends, filters and ignore files. */
async function changedFiles(root: string): Promise<{ path: string; tracked: boolean }[]> {
  const rows = await userGit(root).list([
    "status",
    "--porcelain",
    "-z",
    "--untracked-files=all",
    "--no-renames",
    "--ignore-submodules=all",
  ]);
  return rows.map((row) => ({ path: row.slice(3), tracked: !row.startsWith("??") }));
}

/** The files that differ from HEAD, and that a baseline takes. An untracked file with credentials is not one of them. */
export async function uncommittedFiles(workspace: Workspace, links: string[]): Promise<string[]> {
  const { root, subdir } = workspace;
  const linked = (path: string): boolean => links.some((link) => `${path}/`.startsWith(`${posix.join(subdir, link)}/`));
  const changed = workspace.git
    ? await changedFiles(root)
    : (await plainFiles(root, excludesFor(workspace, links))).map((path) => ({ path, tracked: false }));
  return changed.flatMap(({ path, tracked }) =>
    linked(path) || (!tracked && holdsCredentials(root, path)) ? [] : path,
  );
}

/** The workspace's files with credentials that Git does not track, whether it ignores them or not. */
export async function credentialFiles(workspace: Workspace): Promise<{ path: string; ignored: boolean }[]> {
  const { root, git, excludes } = workspace;
  const others = (...flags: string[]): Promise<string[]> =>
    git ? userGit(root).list([...OTHER_FILES, ...flags]) : plainFiles(root, excludes, flags);
  // An ignored folder, such as node_modules, is not searched.
  const [untracked, ignored] = await Promise.all([others(), others("--ignored", "--directory")]);
  return [
    ...untracked.map((path) => ({ path, ignored: false })),
    ...ignored.map((path) => ({ path, ignored: true })),
  ].filter(({ path }) => holdsCredentials(root, path));
}

async function importFolder(
  repo: string,
  workspace: Workspace,
  links: string[],
  onlyCommitted: boolean,
): Promise<Imported> {
  const { root } = workspace;
  const head = workspace.git ? await fetchHead(repo, root) : undefined;
  const index = join(repo, `import-${randomUUID()}.index`);
  const git = new Git(root, {
    env: { GIT_DIR: repo, GIT_WORK_TREE: root, GIT_INDEX_FILE: index },
    config: workspace.lfs ? LFS_CONFIG : {},
  });
  const changed = onlyCommitted ? [] : await uncommittedFiles(workspace, links);
  try {
    await git.run(["read-tree", head ?? "--empty"]);
    await stage(
      git,
      changed.filter((path) => !path.endsWith("/")),
    );
    const gitlinks = (await listTree(git, await git.run(["write-tree"])))
      .filter(({ mode }) => mode === GITLINK)
      .map(({ path }) => path);
    const staged = workspace.git && !onlyCommitted ? await userGit(root).list(["ls-files", "-z", "--stage"]) : [];
    const added = staged.filter((row) => row.startsWith(GITLINK)).map((row) => row.slice(row.indexOf("\t") + 1));
    const nested = changed.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
    const submodules = [...new Set([...gitlinks, ...added, ...nested])].filter((path) =>
      isRepository(join(root, path)),
    );
    for (const path of submodules) {
      const inner = await importFolder(
        repo,
        { ...workspace, root: join(root, path), subdir: "", git: true, lfs: false },
        [],
        onlyCommitted,
      );
      await git.run(["update-ref", SUBMODULE_REFS + inner.commit, inner.commit]);
      await git.run(["update-index", "--add", "--replace", "--cacheinfo", GITLINK, inner.commit, path]);
    }
    const tree = await git.run(["write-tree"]);
    if (head && tree === (await git.treeOf(head))) return { commit: head, tree, submodules };
    const commit = await git.commitTree(
      tree,
      head ? [head] : [],
      `Add the workspace's uncommitted files\n\n${UNCOMMITTED}\n`,
    );
    return { commit, tree, submodules };
  } finally {
    await rm(index, { force: true });
  }
}

/** Copies the LFS objects that `to` lacks. */
export async function copyLfsObjects(from: string, to: string): Promise<void> {
  if (existsSync(from)) await cp(from, to, { recursive: true, force: false, mode: constants.COPYFILE_FICLONE });
}

/** Brings the workspace's history and unignored files into the central repository. The workspace is only read. */
export async function importWorkspace(
  repo: string,
  workspace: Workspace,
  links: string[],
  onlyCommitted = false,
): Promise<Imported> {
  if (workspace.lfs) await copyLfsObjects(await lfsStore(workspace), join(repo, "lfs", "objects"));
  const imported = await importFolder(repo, workspace, links, onlyCommitted);
  await new Git(repo).run(["update-ref", "-d", "refs/pfc/imported"]);
  return imported;
}
