import { existsSync, lstatSync } from "node:fs";
import { link, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { makeAccessible, removeTree, writeAtomically } from "../platform/files.ts";
import { Git } from "../platform/git/git.ts";
import { fetchCommit, originConfig, sendCommit } from "../platform/git/origin.ts";
import { excludeLine, fillSubmodules, placeLinks } from "../platform/git/work-tree.ts";
import type { Saved } from "../run/events.ts";
import { short } from "../text/words.ts";
import { excludesFor } from "../workspace/import.ts";
import { reclaim } from "./clone-config.ts";
import { type Marker, markerFile, onlyCopies, readMarker } from "./clone-marker.ts";
import { halfDoneText, unsavedText } from "./situation.ts";
import { snapshotTree } from "./snapshot.ts";

const ORIGIN_MAIN = "refs/remotes/origin/main";

export type ClonePlace = Extract<SessionOrder["place"], { kind: "clone" }>;

/** A lane's clone on this worker. Any worker can make it again from the lane's last save. */
export class LaneClone {
  readonly root: string;
  private readonly gitDir: string;
  private readonly markerFile: string;
  private readonly git: Git;
  private readonly saved: Saved | undefined;
  private marker: Marker = { holds: [] };

  /** `sandboxAround` is called once the clone's folder exists, and gives the sandbox that pfc's Git runs in. */
  static async open(
    home: string,
    order: SessionOrder,
    environment: WorkerEnvironment,
    sandboxAround: (root: string) => string[],
  ): Promise<LaneClone> {
    const root = join(home, "repo");
    const marker = readMarker(home);
    const current = marker?.holds.includes(savedOf(order)?.commit ?? "") ? marker : undefined;
    if (!current) await (onlyCopies(home).length > 0 ? rename(home, `${home}.kept-${Date.now()}`) : removeTree(home));
    await mkdir(root, { recursive: true });
    const clone = new LaneClone(home, order, environment, sandboxAround(root));
    if (current) clone.marker = current;
    await clone.mending(() => clone.takeBack());
    if (!current) await clone.restore();
    await placeLinks(order.settings.link, environment.home, join(root, order.workspace.subdir));
    return clone;
  }

  private constructor(
    home: string,
    private readonly order: SessionOrder,
    private readonly environment: WorkerEnvironment,
    wrapper: string[],
  ) {
    this.root = join(home, "repo");
    this.gitDir = join(this.root, ".git");
    this.markerFile = markerFile(home);
    this.saved = savedOf(order);
    const config = {
      "core.hooksPath": "/dev/null",
      "gc.auto": "0",
      "maintenance.auto": "false",
      ...originConfig(environment.origin, order.workspace.lfs),
    };
    this.git = new Git(this.root, {
      wrapper,
      config,
      env: { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.root, TMPDIR: undefined },
    });
  }

  get needsSetup(): boolean {
    return this.marker.made === undefined;
  }

  /** Runs `setup`, and has Git ignore what it made, so that the lane starts clean. */
  async setUp(run: () => Promise<void>): Promise<void> {
    const untracked = (): Promise<string[]> =>
      this.git.list(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]);
    const before = new Set(await untracked());
    await run();
    await this.takeBack();
    const made = (await untracked()).filter((path) => !before.has(path));
    // A setup that was added on a resume runs in a clone that may have the lane's files already.
    this.mark({ made, made_at: this.marker.holds.length > 1 ? undefined : Date.now() });
    await this.takeBack();
  }

  /** Brings origin/main up to date, and moves a lane with no work of its own onto it. Says how the clone stands. */
  async catchUp({ follow_main, unsaved, start_from }: ClonePlace): Promise<string> {
    if (start_from) return this.mending(() => this.startFrom(start_from));
    const halfDone = halfDoneText(this.gitDir);
    return this.mending(async () => {
      const files = (!unsaved && this.saved) || (await this.snapshot(false));
      const standing = await this.follow(files, follow_main && !halfDone);
      return [standing, halfDone, unsavedText(files, this.order.settings)].filter(Boolean).join(" ");
    });
  }

  private async startFrom(commit: string): Promise<string> {
    const { job, brief } = this.order;
    const [old, branch] = [await this.snapshot(false), `before-${job}`];
    await this.git.run(["branch", "--force", branch, old.commit]);
    await fetchCommit(this.git, this.environment.origin.url, brief.main.commit, ORIGIN_MAIN);
    await fetchCommit(this.git, this.environment.origin.url, commit);
    await this.git.ask(["rebase", "--quit"]);
    // Checking the snapshot out first makes Git track every file, so that the next checkout removes the untracked ones
    // too.
    await this.git.run(["checkout", "--quiet", "--force", "--detach", old.commit]);
    await this.git.run(["checkout", "--quiet", "--force", "-B", `from-${short(commit)}`, commit]);
    return `Your new mission starts from commit ${short(commit)}, so your clone was set to it. It may score worse than main for a while: go on as long as it climbs. Your lane's earlier work is on the branch ${branch}.`;
  }

  private async follow({ commit, head }: Saved, followMain: boolean): Promise<string> {
    const main = this.order.brief.main.commit;
    // Main has often not moved between turns, and reading the ref is quicker than an empty fetch.
    if ((await this.git.resolve(ORIGIN_MAIN)) !== main)
      await fetchCommit(this.git, this.environment.origin.url, main, ORIGIN_MAIN);

    if (!followMain) return commit === head ? "" : "Your clone has uncommitted changes from your lane's earlier turns.";
    if (commit === main) return "Your clone is at the current main, with no work of its own.";
    if (
      commit === head &&
      (await this.git.ask(["merge", "--quiet", "--ff-only", main])) !== undefined &&
      (await this.git.resolve("HEAD")) === main
    ) {
      return "Your clone had no unmerged work, so it was moved to the current main.";
    }
    const behind = await this.git.run(["rev-list", "--count", "--first-parent", main, `^${head}`]);
    const gained =
      behind === "0"
        ? ""
        : ` Main has gained ${behind} of the changes above since it branched: see \`git log --first-parent HEAD..origin/main\`.`;
    return `Your clone keeps its own work${commit === head ? "" : ", some of it uncommitted"}.${gained}`;
  }

  /** Sends the whole work tree to the central repository. With `commitWork`, the clone's HEAD moves to it. */
  async save(commitWork: boolean): Promise<Saved> {
    const known = [this.order.brief.main.commit, ...(this.saved ? [this.saved.commit] : [])];
    const saved = await this.mending(async () => {
      await this.takeBack();
      const taken = await this.snapshot(commitWork);
      await sendCommit(this.git, this.environment.origin, taken.commit, known, this.order.workspace.lfs);
      return taken;
    });
    this.mark({ holds: [this.saved?.commit ?? "", saved.commit], left: saved.left?.map(({ path }) => path) });
    return saved;
  }

  /** Does `work`. If that fails, repairs whatever the lane may have done to the repository, and tries again. */
  private async mending<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch {
      await makeAccessible(this.root);
      return this.takeBack()
        .then(() => this.mendIndex())
        .then(work)
        .catch(async (error: unknown) => {
          // If the clone is sound, the fault lies elsewhere, such as with the server. Remaking the clone would only
          // lose its branches.
          if ((await this.git.ask(["fsck", "--no-dangling"])) !== undefined) throw error;
          await removeTree(this.gitDir);
          await this.takeBack();
          return work();
        });
    }
  }

  private async mendIndex(): Promise<void> {
    if ((await this.git.ask(["ls-files", "--unmerged"])) !== undefined) return;
    await rm(join(this.gitDir, "index"), { recursive: true, force: true });
    await this.git.run(["read-tree", "HEAD"]);
  }

  private mark(change: Partial<Marker>): void {
    this.marker = { ...this.marker, ...change };
    writeAtomically(this.markerFile, JSON.stringify(this.marker));
  }

  private async takeBack(): Promise<void> {
    const { workspace, settings } = this.order;
    const excludes = excludesFor(workspace, settings.link) + (this.marker.made ?? []).map(excludeLine).join("\n");
    const tidy = (): Promise<void> => reclaim(this.gitDir, this.environment.origin.url, workspace.lfs, `${excludes}\n`);
    if (lstatSync(this.gitDir, { throwIfNoEntry: false })?.isDirectory()) {
      await tidy();
      if (await this.git.resolve("HEAD^{commit}")) return;
      await removeTree(join(this.gitDir, "HEAD"));
      await writeFile(join(this.gitDir, "HEAD"), `ref: refs/heads/${this.saved?.branch ?? "main"}\n`);
      if (await this.git.resolve("HEAD^{commit}")) return;
    } else await rm(this.gitDir, { force: true });
    // A new clone, or one whose lane broke its .git. The files stay as they are.
    await this.git.run(["init", "--quiet", "--initial-branch=main"]);
    await tidy();
    const { head = this.order.brief.main.commit, commit = head, branch = "main" } = this.saved ?? {};
    await fetchCommit(this.git, this.environment.origin.url, commit);
    await this.git.run(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
    await this.git.run(["reset", "--quiet", head]);
  }

  private async restore(): Promise<void> {
    const commit = this.saved?.commit ?? this.order.brief.main.commit;
    await this.git.run(["read-tree", "--reset", "-u", commit]);
    await this.git.run(["reset", "--quiet"]);
    if (this.order.workspace.submodules.length > 0) {
      await fillSubmodules(this.git, this.environment.origin.url, commit, this.root, join(this.gitDir, "pfc-index"));
    }
    this.mark({ holds: [this.saved?.commit ?? ""] });
  }

  private async snapshot(commitWork: boolean): Promise<Saved> {
    const index = join(this.gitDir, "pfc-index");
    await rm(index, { recursive: true, force: true });
    // A hard link keeps the index's modification time, which Git uses to tell which files it must read again.
    if (existsSync(join(this.gitDir, "index"))) await link(join(this.gitDir, "index"), index);
    const take = (): ReturnType<typeof snapshotTree> =>
      snapshotTree(this.git.with({ env: { GIT_INDEX_FILE: index } }), this.order);
    const [{ tree, left: found }, [head = "", headTree, ref = ""]] = await Promise.all([
      take().then((first) =>
        first.left.some(({ why }) => why === "unreadable") ? makeAccessible(this.root).then(take) : first,
      ),
      this.git.list(["rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD"]),
    ]);
    const branch = /^refs\/heads\/(.+)/.exec(ref)?.[1];
    // Git no longer reports a nested repository once its files are committed, so those from earlier saves are carried
    // along.
    const earlier = (this.saved?.left ?? []).filter(
      ({ path, why }) =>
        why === "history" && existsSync(join(this.root, path)) && !found.some((one) => one.path === path),
    );
    const left = found.length + earlier.length > 0 ? [...found, ...earlier] : undefined;
    if (tree === headTree) return { commit: head, tree, head, branch, left };
    if (this.saved?.head === head && this.saved.tree === tree) return { ...this.saved, branch, left };
    const { lane, turn } = this.order.brief;
    const commit = await this.git.commitTree(tree, [head], `Save the files of ${lane} after turn ${turn}`);
    if (commitWork) await this.git.run(["reset", "--quiet", commit]);
    return { commit, tree, head: commitWork ? commit : head, branch, left };
  }
}

function savedOf({ place }: SessionOrder): Saved | undefined {
  return place.kind === "clone" ? place.saved : undefined;
}
