import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { PassThrough, Readable } from "node:stream";
import { killNow } from "../strays.ts";

export type Env = Record<string, string | undefined>;
export type GitConfig = Record<string, string>;
export type GitInput = string | Buffer | Readable;

export interface GitSetup {
  env?: Env;
  config?: GitConfig;
  /** The sandbox's command line, which goes before `git` in a repository that a lane can write. */
  wrapper?: string[];
  /** Reads the user's own Git settings, which every other call ignores. */
  asUser?: boolean;
}

export interface GitResult {
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

export class GitError extends Error {
  constructor([command]: string[], { code, stderr }: Omit<GitResult, "stdout">) {
    super(`git ${command} failed: ${wasKilled(code) ? "it was killed" : stderr || `status ${code}`}`);
  }
}

/** The sandbox reports signal n as 128 + n. Git's own statuses end at 129. */
function wasKilled(code: number | null): boolean {
  return code === null || code > 129;
}

/** Commands that hold no lock and move no ref, so that one that was killed can simply be started again. */
const REPEATABLE = /^(cat-file|commit-tree|diff-\w+|for-each-ref|log|ls-\w+|merge-(base|tree)|rev-(list|parse))$/;
const TRIES = 3;

/** A fetch that brings the refs it is asked for, and does nothing else. */
export const PLAIN_FETCH = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-auto-gc",
  "--no-write-fetch-head",
];

const REPOSITORY_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)$/;

/** `env` without the variables that would point Git at another repository. */
export function outsideAnyRepository(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)));
}

export function identity(name: string): Env {
  const email = `${name}@pfc.invalid`;
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

const OWN_SETTINGS: Env = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_PARAMETERS: undefined,
  GIT_ATTR_NOSYSTEM: "1",
  GIT_TEMPLATE_DIR: "",
  // Ready refs, stale locks and backups all count on refs being files.
  GIT_DEFAULT_REF_FORMAT: "files",
  GIT_NO_REPLACE_OBJECTS: "1",
  // Git reads the user's ignore and attribute files from here even with no global config.
  XDG_CONFIG_HOME: "/dev/null",
  ...identity("pfc"),
};

function environment(setup: GitSetup): Env {
  const config = Object.entries(setup.config ?? {});
  return {
    ...outsideAnyRepository(process.env),
    ...(setup.asUser ? { GIT_OPTIONAL_LOCKS: "0" } : OWN_SETTINGS),
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
    ...((config.length > 0 || !setup.asUser) && { GIT_CONFIG_COUNT: String(config.length) }),
    ...Object.fromEntries(
      config.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
    ...setup.env,
  };
}

/** The `git` program, in one directory. */
export class Git {
  private readonly env: Env;

  constructor(
    readonly dir: string,
    private readonly setup: GitSetup = {},
  ) {
    this.env = environment(setup);
  }

  with(more: GitSetup): Git {
    const { env, config } = this.setup;
    return new Git(this.dir, {
      ...this.setup,
      ...more,
      env: { ...env, ...more.env },
      config: { ...config, ...more.config },
    });
  }

  spawn(args: string[]): ChildProcessWithoutNullStreams {
    const [program = "git", ...rest] = [...(this.setup.wrapper ?? []), "git", ...args];
    // Git gets a process group of its own, so that the Ctrl-C of a graceful stop does not reach it.
    const child = spawn(program, rest, { cwd: this.dir, env: this.env, detached: true });
    child.stdin.on("error", () => {});
    // If bubblewrap is killed as it starts, its first process waits for ever and keeps the pipes open. So the whole
    // group is killed.
    child.on("exit", (_code, signal) => {
      if (signal && program !== "git" && child.pid !== undefined) killNow(-child.pid);
    });
    return child;
  }

  /** Output too large to hold. The stream fails if Git does, and Git is stopped when its reader leaves. */
  stream(args: string[], input = ""): Readable {
    const child = this.spawn(args);
    const output = new PassThrough().on("error", () => {}).on("close", () => child.kill());
    const stderr: Buffer[] = [];
    child.stdin.end(input);
    child.stdout.pipe(output, { end: false });
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.on("error", (error) => output.destroy(error));
    child.on("close", (code) =>
      code === 0
        ? output.end()
        : output.destroy(new GitError(args, { code, stderr: Buffer.concat(stderr).toString().trim() })),
    );
    return output;
  }

  /** Runs Git and reports its status instead of throwing. */
  async attempt(args: string[], input: GitInput = ""): Promise<GitResult> {
    for (let tries = 1; ; tries++) {
      const result = await this.once(args, input);
      if (!wasKilled(result.code) || !REPEATABLE.test(args[0] ?? "") || tries === TRIES) return result;
    }
  }

  private once(args: string[], input: GitInput): Promise<GitResult> {
    return new Promise((resolve, reject) => {
      const child = this.spawn(args);
      const stdout: Buffer[] = [];
      const stderr: Buffer[] = [];
      child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
      child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
      child.on("error", reject);
      child.on("close", (code) =>
        resolve({ code, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString().trim() }),
      );
      if (input instanceof Readable) input.on("error", () => child.stdin.end()).pipe(child.stdin);
      else child.stdin.end(input);
    });
  }

  async bytes(args: string[], input?: GitInput): Promise<Buffer> {
    const result = await this.attempt(args, input);
    if (result.code !== 0) throw new GitError(args, result);
    return result.stdout;
  }

  async run(args: string[], input?: GitInput): Promise<string> {
    return (await this.bytes(args, input)).toString().replace(/\n$/, "");
  }

  /** Output as a list: split at NULs for commands given `-z`, otherwise at line ends. */
  async list(args: string[], input?: GitInput): Promise<string[]> {
    return (await this.run(args, input)).split(args.includes("-z") ? "\0" : "\n").filter(Boolean);
  }

  /** The output of a query, or undefined if Git exits non-zero, as it does when there is no answer. */
  async ask(args: string[]): Promise<string | undefined> {
    const result = await this.attempt(args);
    if (wasKilled(result.code)) throw new GitError(args, result);
    return result.code === 0 ? result.stdout.toString().replace(/\n$/, "") : undefined;
  }

  resolve(revision: string): Promise<string | undefined> {
    return this.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", revision]);
  }

  treeOf(commit: string): Promise<string> {
    return this.run(["rev-parse", "--verify", `${commit}^{tree}`]);
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.ask(["merge-base", "--is-ancestor", older, newer])) !== undefined;
  }

  commitTree(tree: string, parents: string[], message: string): Promise<string> {
    return this.run(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], message);
  }

  async refs(...prefixes: string[]): Promise<Map<string, string>> {
    const rows = await this.list(["for-each-ref", "--format=%(refname) %(objectname)", ...prefixes]);
    return new Map(rows.map((row) => row.split(" ") as [string, string]));
  }

  /** The contents of many objects in one call; undefined for each that is missing. */
  async objects(names: string[]): Promise<(Buffer | undefined)[]> {
    if (names.length === 0) return [];
    const output = await this.bytes(["cat-file", "--batch"], `${names.join("\n")}\n`);
    let at = 0;
    return names.map(() => {
      const start = output.indexOf("\n", at) + 1;
      const size = / (\d+)\n$/.exec(output.toString("utf8", at, start))?.[1];
      at = size === undefined ? start : start + Number(size) + 1;
      return size === undefined ? undefined : output.subarray(start, at - 1);
    });
  }
}
