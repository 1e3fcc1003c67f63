import { existsSync, lstatSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { removeTree } from "../../platform/files.ts";
import { Git } from "../../platform/git.ts";
import { fetchCommit, originConfig } from "../../platform/origin.ts";
import { GITLINK, listTree, type TreeEntry } from "../../platform/trees.ts";
import { fillSubmodules, placeLinks } from "../../platform/work-tree.ts";
import type { EvaluationOrder } from "../../run/orders.ts";
import type { Site } from "../../run/site.ts";
import { SetupCache } from "./setup-cache.ts";

/** A folder that evaluations run in. It is reused, and made exactly one commit's tree before every command. */
export class Checkout {
  readonly root: string;
  /** Outside the root, and read-only in the sandbox, so that evaluated code cannot configure pfc's Git. */
  readonly gitDir: string;
  readonly temp: string;
  readonly setups: SetupCache;
  readonly git: Git;
  private commit: string | undefined;
  private folders: TreeEntry[] = [];

  constructor(
    private readonly home: string,
    private readonly site: Site,
    lfs: boolean,
  ) {
    this.root = join(home, "tree");
    this.gitDir = join(home, "git");
    this.temp = join(home, "tmp");
    this.git = new Git(this.root, {
      env: { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.root },
      config: originConfig(site.origin, lfs),
    });
    this.setups = new SetupCache(join(home, "setups"), this.root, this.git);
  }

  async reset(commit: string, order: EvaluationOrder): Promise<void> {
    try {
      await this.tidy(commit, order);
    } catch {
      // Whatever the last evaluation or a crash did to it, a new checkout has none of it.
      this.commit = undefined;
      this.folders = [];
      this.setups.forget();
      await removeTree(this.home);
      await this.tidy(commit, order);
    }
  }

  async emptyTemp(): Promise<void> {
    await removeTree(this.temp);
    await mkdir(this.temp);
  }

  /** What Git itself would overlook: a nested .git, a folder's permissions, the inside of a submodule. */
  private async sweep(): Promise<void> {
    const usual = lstatSync(this.home).mode;
    for (const { mode, path } of [{ mode: "", path: "" }, ...this.folders]) {
      const folder = join(this.root, path);
      const stats = lstatSync(folder, { throwIfNoEntry: false });
      if (stats && stats.mode !== usual) throw new Error(`${folder} is no longer a plain folder`);
      if (mode === GITLINK) await removeTree(folder);
      else if (lstatSync(join(folder, ".git"), { throwIfNoEntry: false })) await removeTree(join(folder, ".git"));
    }
  }

  private async tidy(commit: string, { policy, workspace }: EvaluationOrder): Promise<void> {
    const { git, site, root } = this;
    if (!this.commit) {
      await removeTree(root);
      await mkdir(root, { recursive: true });
      await removeTree(join(this.gitDir, "index"));
      if (!existsSync(this.gitDir)) await git.run(["init", "--quiet"]);
    }
    await this.sweep();
    const moving = commit !== this.commit;
    await Promise.all([
      moving && fetchCommit(git, site.origin.url, commit),
      git.run(["clean", "-ffdxq"]),
      this.emptyTemp(),
    ]);
    const [folders] = await Promise.all([
      moving ? listTree(git, commit, "-d") : this.folders,
      git.run(["read-tree", "--reset", "-u", commit]),
    ]);
    this.commit = commit;
    this.folders = folders;
    await writeFile(join(this.gitDir, "HEAD"), `${commit}\n`);
    await writeFile(join(root, ".git"), `gitdir: ${this.gitDir}\n`);
    if (workspace.submodules.length > 0)
      await fillSubmodules(git, site.origin.url, commit, root, join(this.gitDir, "submodule-index"));
    await placeLinks(policy.link, site.home, join(root, policy.dir));
  }
}
