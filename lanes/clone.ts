import { existsSync, lstatSync } from "node:fs";
import { link, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { SessionOrder } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { removeTree, writeAtomically } from "../platform/files.ts";
import { Git } from "../platform/git/git.ts";
import { fetchCommit, originConfig, sendCommit } from "../platform/git/origin.ts";
import { snapshotTree } from "../platform/git/trees.ts";
import { excludeLine, fillSubmodules, placeLinks } from "../platform/git/work-tree.ts";
import type { Saved } from "../run/events.ts";
import { readJson } from "../run/store/folder.ts";
import { excludesFor } from "../workspace/import.ts";
import { reclaim } from "./clone-config.ts";

const ORIGIN_MAIN = "refs/remotes/origin/main";

/** Kept beside the clone, out of the lane's reach. */
const Marker = z.object({
  /** The saved commits that this clone already contains. "" stands for a lane that has saved nothing yet. */
  holds: z.array(z.string()),
  /** What `setup` made, or undefined before it has run. */
  made: z.array(z.string()).optional(),
});
type Marker = z.infer<typeof Marker>;

export type ClonePlace = Extract<SessionOrder["place"], { kind: "clone" }>;

/** A lane's clone on this worker. Any worker can make it again from the lane's last save. */
export class LaneClone {
  readonly root: string;
  private readonly gitDir: string;
  private readonly markerFile: string;
  private readonly git: Git;
  private readonly saved: Saved | undefined;
  private marker: Marker = { holds: [] };

  /** `sandboxAround` is asked for the sandbox once the clone's folder exists. */
  static async open(
    home: string,
    order: SessionOrder,
    environment: WorkerEnvironment,
    sandboxAround: (root: string) => string[],
  ): Promise<LaneClone> {
    const root = join(home, "repo");
    const markerFile = join(home, "clone.json");
    const marker = existsSync(markerFile) && existsSync(root) ? readJson(markerFile, Marker) : undefined;
    const current = marker?.holds.includes(savedOf(order)?.commit ?? "") ? marker : undefined;
    if (!current) await removeTree(home);
    await mkdir(root, { recursive: true });
    const clone = new LaneClone(home, order, environment, sandboxAround(root));
    if (current) clone.marker = current;
    await clone.takeBack();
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
    this.markerFile = join(home, "clone.json");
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
    this.mark({ made: (await untracked()).filter((path) => !before.has(path)) });
    await this.takeBack();
  }

  /** Brings origin/main up to date, and moves a lane with no work of its own onto it. Says how the clone stands. */
  async catchUp({ follow_main: followMain, unsaved }: ClonePlace): Promise<string> {
    const main = this.order.brief.main.commit;
    // Main has often not moved between turns, and reading the ref is quicker than an empty fetch.
    if ((await this.git.resolve(ORIGIN_MAIN)) !== main)
      await fetchCommit(this.git, this.environment.origin.url, main, ORIGIN_MAIN);
    const { commit, head } = (!unsaved && this.saved) || (await this.snapshot(false));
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
    await this.takeBack();
    const saved = await this.snapshot(commitWork);
    const known = [this.order.brief.main.commit, ...(this.saved ? [this.saved.commit] : [])];
    await sendCommit(this.git, this.environment.origin, saved.commit, known, this.order.workspace.lfs);
    this.mark({ holds: [this.saved?.commit ?? "", saved.commit] });
    return saved;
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
    // A hard link keeps the index's own time, by which Git tells which files it must read again.
    if (existsSync(join(this.gitDir, "index"))) await link(join(this.gitDir, "index"), index);
    const [tree, [head = "", headTree, ref = ""]] = await Promise.all([
      snapshotTree(this.git.with({ env: { GIT_INDEX_FILE: index } })),
      this.git.list(["rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD"]),
    ]);
    const branch = /^refs\/heads\/(.+)/.exec(ref)?.[1];
    if (tree === headTree) return { commit: head, tree, head, branch };
    if (this.saved?.head === head && this.saved.tree === tree) return { ...this.saved, branch };
    const { lane, turn } = this.order.brief;
    const commit = await this.git.commitTree(tree, [head], `Save the files of ${lane} after turn ${turn}`);
    if (commitWork) await this.git.run(["reset", "--quiet", commit]);
    return { commit, tree, head: commitWork ? commit : head, branch };
  }
}

function savedOf({ place }: SessionOrder): Saved | undefined {
  return place.kind === "clone" ? place.saved : undefined;
}
