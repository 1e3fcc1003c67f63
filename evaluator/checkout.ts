import { existsSync, lstatSync, readdirSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type { EvaluationOrder } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { removeTree } from "../platform/files.ts";
import { Git } from "../platform/git/git.ts";
import { fetchCommit, originConfig } from "../platform/git/origin.ts";
import { changesBetween, changesSince, GITLINK, linesIn, listTree, type TreeEntry } from "../platform/git/trees.ts";
import { fillSubmodules, placeLinks } from "../platform/git/work-tree.ts";
import { SetupCache } from "./setup-cache.ts";

const FEW_EDITS = 100;
const OWN_FOLDERS = ["tree", "git", "tmp", "out", "setups"];

/**
 * Like Promise.all, but waits for every step even after one has failed, so that none still writes while the folder is
 * remade.
 */
async function together<T extends unknown[] | []>(steps: T): Promise<{ [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}

/** A folder that evaluations run in. It is reused, and made exactly one commit's tree before every command. */
export class Checkout {
  readonly root: string;
  /** Outside the root, and read-only in the sandbox, so that evaluated code cannot configure pfc's Git. */
  readonly gitDir: string;
  readonly temp: string;
  /** `PFC_OUT`. */
  readonly out: string;
  /** For the results that the check `same` compares. No command sees this folder. */
  readonly results: string;
  readonly setups: SetupCache;
  readonly git: Git;
  private commit: string | undefined;
  private folders: TreeEntry[] = [];

  constructor(
    private readonly home: string,
    private readonly environment: WorkerEnvironment,
    lfs: boolean,
  ) {
    this.root = join(home, "tree");
    this.gitDir = join(home, "git");
    this.temp = join(home, "tmp");
    this.out = join(home, "out");
    this.results = `${home}-results`;
    this.git = new Git(this.root, {
      env: { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.root },
      config: originConfig(environment.origin, lfs),
    });
    this.setups = new SetupCache(join(home, "setups"), this.root, this.git, (commit) => this.fetch(commit));
  }

  /**
   * The lines of text in a commit. Git counts them with no work tree or index, so that .gitattributes cannot pass text
   * off as binary.
   */
  lines(commit: string): Promise<number> {
    const env = { GIT_DIR: this.gitDir, GIT_INDEX_FILE: join(this.gitDir, "no-index") };
    return linesIn(new Git(this.gitDir, { env }), commit);
  }

  private async fetch(commit: string): Promise<void> {
    if (commit !== this.commit) await fetchCommit(this.git, this.environment.origin.url, commit);
  }

  async reset(commit: string, order: EvaluationOrder): Promise<void> {
    try {
      await this.tidy(commit, order);
    } catch {
      // If the folder cannot be cleaned, it is made again from nothing, which undoes any damage.
      this.commit = undefined;
      this.folders = [];
      this.setups.forget();
      await removeTree(this.home);
      await this.tidy(commit, order);
    }
  }

  /**
   * Deletes the checkout after a command that saw hidden data. Even a file's timestamps could leak that data to the
   * next command.
   */
  async discard(): Promise<void> {
    this.commit = undefined;
    this.folders = [];
    await removeTree(this.root);
    await this.emptyTemp();
  }

  async emptyTemp(): Promise<void> {
    await removeTree(this.temp);
    await mkdir(this.temp);
  }

  /** Cleans up what `git clean` overlooks: a nested .git, a folder's permissions, and files inside a submodule. */
  private async sweep(): Promise<void> {
    // With no sandbox, a command can leave a file beside the checkout, for a later one to find at `../NAME`.
    const stray = readdirSync(this.home).filter((name) => !OWN_FOLDERS.includes(name));
    await Promise.all(stray.map((name) => removeTree(join(this.home, name))));
    const usual = lstatSync(this.home).mode;
    for (const { mode, path } of [{ mode: "", path: "" }, ...this.folders]) {
      const folder = join(this.root, path);
      const stats = lstatSync(folder, { throwIfNoEntry: false });
      if (stats && stats.mode !== usual) throw new Error(`${folder} is no longer a plain folder`);
      if (mode === GITLINK) await removeTree(folder);
      else if (lstatSync(join(folder, ".git"), { throwIfNoEntry: false })) await removeTree(join(folder, ".git"));
    }
  }

  /**
   * If the folder differs from `commit` in only a few edited files, lists those. Rewriting just them is quicker in a
   * large tree.
   */
  private async editedFiles(commit: string): Promise<string[] | undefined> {
    const { git, commit: last } = this;
    await this.fetch(commit);
    if (!last) return undefined;
    const [moved, stale] = await together([
      commit === last ? [] : changesBetween(git, last, commit),
      changesSince(git, commit),
    ]);
    // Git does not write a file again when only its attributes have changed.
    if (moved.some(({ path }) => posix.basename(path) === ".gitattributes")) throw new Error("the attributes changed");
    const onlyEdits = [...moved, ...stale].every(({ mode, oldMode }) => mode === oldMode);
    return onlyEdits && stale.length <= FEW_EDITS ? stale.map(({ path }) => path) : undefined;
  }

  private async tidy(commit: string, { policy, workspace }: EvaluationOrder): Promise<void> {
    const { git, environment, root } = this;
    if (!this.commit) {
      await removeTree(root);
      await mkdir(root, { recursive: true });
      await removeTree(join(this.gitDir, "index"));
      if (!existsSync(this.gitDir)) await git.run(["init", "--quiet"]);
    }
    await this.sweep();
    const [edited] = await together([this.editedFiles(commit), git.run(["clean", "-ffdxq"]), this.emptyTemp()]);
    if (!edited) {
      [this.folders] = await together([listTree(git, commit, "-d"), git.run(["read-tree", "--reset", "-u", commit])]);
    } else if (edited.length > 0) {
      await git.run(
        ["restore", "--staged", "--worktree", `--source=${commit}`, "--pathspec-from-file=-", "--pathspec-file-nul"],
        edited.map((path) => `:(literal)${path}\0`).join(""),
      );
    }
    this.commit = commit;
    await writeFile(join(this.gitDir, "HEAD"), `${commit}\n`);
    await writeFile(join(root, ".git"), `gitdir: ${this.gitDir}\n`);
    if (workspace.submodules.length > 0)
      await fillSubmodules(git, environment.origin.url, commit, root, join(this.gitDir, "submodule-index"));
    await placeLinks(policy.link, environment.home, join(root, policy.dir));
  }
}
