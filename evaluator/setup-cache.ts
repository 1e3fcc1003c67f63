import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { lstatSync, lutimesSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { walk } from "../platform/files.ts";
import type { Git } from "../platform/git/git.ts";
import { type Change, changesBetween, GITLINK, listTree, SYMLINK } from "../platform/git/trees.ts";
import { sha256OfFile } from "../platform/sha256.ts";

/** Enough for the baseline, main, the last candidate and the next. */
const KEPT = 4;
const HEADER = /\.(h|hh|hpp|hxx|inc|inl|ipp|tcc|cuh)$/i;
/** The files in which compilers, Automake and Ninja note which headers an object was made from. */
const HEADER_LIST = /\.(d|Pl?o|ninja_deps)$/;

interface Entry {
  commit: string;
  archive: string;
  /** This build started from another tree's, so it may hold a stale object. */
  incremental: boolean;
  /**
   * The files that setup wrote. For an incremental setup, `times` also has each source's modification time in that
   * build.
   */
  outputs: Set<string>;
  times: Map<string, number>;
  listsHeaders?: boolean;
  digest?: string;
}

function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/** Whether a changed file is in the way of a cached build: unpacking would overwrite it, or follow it as a symlink. */
function clashes({ path, mode, oldMode }: Change, { outputs }: Entry): boolean {
  return (
    [mode, oldMode].some((one) => one === SYMLINK || one === GITLINK) ||
    [path, `${path}/`, ...foldersAbove(path)].some((one) => outputs.has(one))
  );
}

async function contentDigest(root: string, tops: string[]): Promise<string> {
  const hash = createHash("sha256");
  // A log says something else after every build.
  for (const { path, stats } of walk(root, tops))
    if (!path.endsWith(".log")) hash.update(`${path}\0${stats.isFile() ? await sha256OfFile(join(root, path)) : ""}`);
  return hash.digest("hex").slice(0, 16);
}

async function tar(args: string[], input: Buffer | string = ""): Promise<void> {
  const running = promisify(execFile)("tar", args);
  running.child.stdin?.on("error", () => {}).end(input);
  await running;
}

/**
 * Keeps what `setup` made, and uses it again for the same tree. Only the owner can say that it fits other trees too,
 * by naming its inputs.
 */
export class SetupCache {
  private entries: Entry[] = [];
  private made = 0;
  /** The digest of the build that the last incremental one started from. */
  private startedFrom: string | undefined;

  /** `fetch` brings a commit into the checkout's repository. */
  constructor(
    private readonly dir: string,
    private readonly root: string,
    private readonly git: Git,
    private readonly fetch: (commit: string) => Promise<void>,
  ) {}

  forget(): void {
    this.entries = [];
  }

  private async find(
    commit: string,
    isInput: (path: string) => boolean,
    incremental: boolean,
  ): Promise<Entry | undefined> {
    const entries = this.entries.filter((one) => incremental || !one.incremental);
    // The commit may be one that this checkout has never held, such as a main that its lane's work lacks.
    if (entries.length > 0 && entries.every((one) => one.commit !== commit)) await this.fetch(commit);
    for (const entry of entries) {
      const changes = entry.commit === commit ? [] : await changesBetween(this.git, entry.commit, commit);
      if (changes.some((change) => isInput(change.path) || clashes(change, entry))) continue;
      this.entries = [entry, ...this.entries.filter((other) => other !== entry)];
      return entry;
    }
    return undefined;
  }

  /**
   * Build tools compare modification times. So each source gets back the time that it had in the cached build, unless
   * it has `changed`.
   */
  private async unpack({ archive, times }: Entry, changed: string[] = []): Promise<void> {
    await tar(["-xpf", archive, "-C", this.root]);
    const now = Date.now();
    let touched = false;
    for (const [path, ms] of new Map([...times, ...changed.map((path) => [path, now] as const)])) {
      const stats = lstatSync(join(this.root, path), { throwIfNoEntry: false });
      if (!stats || Math.abs(stats.mtimeMs - ms) < 0.01) continue;
      lutimesSync(join(this.root, path), stats.atime, ms / 1000);
      touched = true;
    }
    // Git would otherwise take those files for edited, and write them again before every run.
    if (touched) await this.git.attempt(["update-index", "-q", "--refresh"]);
  }

  /** Forgets the cached builds for `commit`, so that setup runs again. */
  async drop(commit: string, isInput: (path: string) => boolean): Promise<void> {
    while (await this.find(commit, isInput, true)) rmSync(this.entries.shift()?.archive ?? "");
  }

  /** A digest of the bytes that setup made, for the build that is in the checkout now. */
  async digest(): Promise<string> {
    const [entry] = this.entries;
    // A build that is not cached has no digest. It is made again for every run anyway.
    if (!entry) return "none";
    entry.digest ??= await contentDigest(this.root, [...entry.outputs]);
    return entry.digest;
  }

  /** Whether there is a clean build that fits `commit`. `isInput` says what setup depends on. */
  async has(commit: string, isInput: (path: string) => boolean): Promise<boolean> {
    return (await this.find(commit, isInput, false)) !== undefined;
  }

  /** Unpacks an earlier setup's output into the clean checkout, if one fits, and says what kind that was. */
  async restore(
    commit: string,
    isInput: (path: string) => boolean,
    incremental: boolean,
  ): Promise<"clean" | "incremental" | undefined> {
    const entry = await this.find(commit, isInput, incremental);
    if (entry) await this.unpack(entry);
    return entry && (entry.incremental ? "incremental" : "clean");
  }

  /** Unpacks the clean build of `main` into the clean checkout of `commit`, for setup to bring up to date. */
  async startFrom(main: string, commit: string, isInput: (path: string) => boolean): Promise<boolean> {
    const entry = await this.find(main, isInput, false);
    if (!entry) return false;
    const changes = await changesBetween(this.git, entry.commit, commit);
    if (changes.some((change) => clashes(change, entry))) return false;
    // A Makefile often does not say which objects depend on a header. It would rebuild only the other changed files.
    if (!entry.listsHeaders && changes.some(({ path }) => HEADER.test(path))) return false;
    await this.unpack(
      entry,
      changes.map(({ path }) => path),
    );
    this.startedFrom = await this.digest();
    return true;
  }

  /**
   * Whether the incremental build that was just recorded has the same bytes as the one that it started from. The build
   * tool may then have missed the change, so that build is forgotten.
   */
  async dropIfUnchanged(): Promise<boolean> {
    const [entry] = this.entries;
    if (!entry?.incremental || (await this.digest()) !== this.startedFrom) return false;
    this.entries.shift();
    rmSync(entry.archive);
    return true;
  }

  /**
   * Runs `setup` in the checkout, and caches what it wrote unless it throws. With `timed`, incremental builds can start
   * from it.
   */
  async record(
    commit: string,
    { incremental, timed }: { incremental: boolean; timed?: boolean },
    setup: () => Promise<void>,
  ): Promise<void> {
    mkdirSync(this.dir, { recursive: true });
    const entries = await listTree(this.git, commit);
    const files = entries.map(({ path }) => path);
    await setup();
    // Unpacking an archive cannot delete a file, so a setup that deleted one is not kept.
    const listed = await this.git.bytes(["ls-files", "-z", "-t", "--others", "--modified", "--deleted", "--directory"]);
    // Each row is a letter, a space and a name, which need not be UTF-8.
    const rows = listed.toString("latin1").split("\0").filter(Boolean);
    if (rows.some((row) => row.startsWith("R"))) return;
    const names = rows.map((row) => Buffer.from(row.slice(2), "latin1"));
    const outputs = names.map(String);
    const submodules = entries.filter(({ mode }) => mode === GITLINK).map(({ path }) => path);
    const archive = join(this.dir, `${this.made++}.tar`);
    await tar(
      ["-cf", archive, "--format=pax", "-C", this.root, "--null", "-T", "-"],
      Buffer.concat([...names, ...submodules].flatMap((path) => ["./", path, "\0"].map((part) => Buffer.from(part)))),
    );
    const timeOf = (path: string): [string, number][] => {
      const stats = lstatSync(join(this.root, path), { throwIfNoEntry: false });
      return stats ? [[path, stats.mtimeMs]] : [];
    };
    this.entries.unshift({
      commit,
      archive,
      incremental,
      outputs: new Set(outputs),
      listsHeaders: timed && [...walk(this.root, outputs)].some(({ path }) => HEADER_LIST.test(path)),
      times: new Map(timed ? files.flatMap(timeOf) : []),
    });
    for (const old of this.entries.splice(KEPT)) rmSync(old.archive);
  }
}
