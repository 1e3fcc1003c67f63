import { execFileSync, spawn, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { openDatabase } from "../../platform/sqlite.ts";
import { folderOf, runsAround } from "../../run/store/folder.ts";
import { PFC } from "./programs.ts";

/** The score is the sum of the *.cost files, and lower is better. */
export const PROJECT = {
  "a.cost": "100\n",
  "b.cost": "100\n",
  "c.cost": "100\n",
  "bench.sh": "#!/bin/sh\ncat *.cost | awk '{ sum += $1 } END { print \"cost \" sum }'\n",
};
/** PROJECT's evaluator, with some shell to run first. */
export const benchAfter = (before: string) => PROJECT["bench.sh"].replace("\n", () => `\n${before}\n`);
export const GATE = ["--eval", "./bench.sh", "--goal", "min"];

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as any;
  await once(server.close(), "close");
  return port;
}

/** A process that a test started. */
export class Started {
  stdout = "";
  stderr = "";
  readonly child;
  readonly env: Record<string, string>;
  readonly exited: Promise<{ code: number; stdout: string; stderr: string; json: any }>;
  protected readonly news = new EventEmitter().setMaxListeners(0);
  protected over = false;

  constructor(argv: string[], { input = "", ...options }: any) {
    this.env = options.env;
    this.child = spawn(argv[0], argv.slice(1), { ...options, detached: true });
    this.child.stdin.on("error", () => {}).end(input);
    for (const name of ["stdout", "stderr"]) {
      this.child[name].setEncoding("utf8").on("data", (text) => {
        this[name] += text;
        this.news.emit("news");
      });
    }
    this.exited = once(this.child, "close").then(([code]) => {
      this.over = true;
      this.news.emit("news");
      const { stdout, stderr } = this;
      return {
        code,
        stdout,
        stderr,
        get json() {
          if (!stdout) throw new Error(`no output, status ${code}: ${stderr}`);
          return JSON.parse(stdout);
        },
      };
    });
  }

  async until(found: () => any, what: unknown) {
    while (!found()) {
      if (this.over) throw new Error(`it ended before ${what}:\n${this.stdout}${this.stderr}`);
      await once(this.news, "news");
    }
    return found();
  }

  says(pattern: RegExp): Promise<RegExpExecArray> {
    return this.until(() => pattern.exec(this.stderr + this.stdout), pattern);
  }

  /** As the terminal does it: to the whole process group. */
  ctrlC() {
    process.kill(-this.child.pid, "SIGINT");
  }

  async kill(signal = "SIGKILL") {
    this.child.kill(signal);
    return this.exited;
  }
}

/** A live `pfc run` or `pfc serve`, followed through its event stream. */
export class Server extends Started {
  url: string;
  token: string;
  readonly events: any[] = [];

  async ready() {
    const [, id, url] = await this.says(/^(?:Run|Resuming run) (\S+) [\s\S]*?Dashboard: (\S+)\/ /m);
    this.url = url;
    this.token = JSON.parse(readFileSync(join(this.env.PFC_HOME, "runs", id, "private/server.json"), "utf8")).token;
    const response = await this.fetch("/api/v1/events");
    createInterface({ input: Readable.fromWeb(response.body as any).on("error", () => {}) })
      .on("error", () => {})
      .on("line", (line) => {
        if (line.startsWith("data: ")) this.events.push(JSON.parse(line.slice(6)));
        this.news.emit("news");
      });
    return this;
  }

  fetch(path: string, init: any = {}) {
    return fetch(this.url + path, { ...init, headers: { authorization: `Bearer ${this.token}`, ...init.headers } });
  }

  async api(path: string, body?: object): Promise<any> {
    return (await this.fetch(`/api/v1${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();
  }

  status() {
    return this.api("/status");
  }

  all(type: string, fields: object = {}) {
    return this.events.filter(
      (event) => event.type === type && Object.entries(fields).every(([key, value]) => event[key] === value),
    );
  }

  /** Waits for the `nth` event of this type with these fields. */
  event(type: string, fields: object = {}, nth = 1) {
    return this.until(() => this.all(type, fields)[nth - 1], `${type} ${JSON.stringify(fields)}`);
  }

  async stop(now = true) {
    await this.api("/stop", { now });
    return this.exited;
  }
}

/** A folder in which a test runs Git and pfc as a person would. */
export class Folder {
  constructor(
    readonly world: World,
    readonly dir: string,
  ) {
    mkdirSync(dir, { recursive: true });
  }

  path(name: string) {
    return join(this.dir, name);
  }

  /** Null deletes a file. One that starts with #! is made executable. */
  write(files: Record<string, string | Buffer | null>) {
    for (const [name, content] of Object.entries(files)) {
      rmSync(this.path(name), { force: true });
      if (content === null) continue;
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
    }
    return this;
  }

  read(name: string) {
    return readFileSync(this.path(name), "utf8");
  }

  has(name: string) {
    return existsSync(this.path(name));
  }

  git(...args: string[]) {
    const env = { ...this.world.env, GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test", EMAIL: "test@example.com" };
    return execFileSync("git", args, { cwd: this.dir, env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  commit(files: Record<string, string | Buffer | null> = {}, message = "Change") {
    this.write(files).git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", message);
    return this.git("rev-parse", "HEAD");
  }

  start(argv: string[], options: any = {}, kind: any = Started) {
    const started = new kind(argv, { cwd: this.dir, ...options, env: { ...this.world.env, ...options.env } });
    this.world.started.push(started);
    return started;
  }

  sh(script: string, options = {}) {
    return (this.start(["bash", "-c", script], options) as Started).exited;
  }

  pfc(...args: string[]) {
    return (this.start([...this.world.pfc, ...args]) as Started).exited;
  }

  push(...args: string[]) {
    return (this.start(["git", "push", ...args]) as Started).exited;
  }

  host(...args: string[]): Promise<Server> {
    return this.start([...this.world.pfc, ...args], {}, Server).ready();
  }

  async status() {
    return (await this.pfc("status", "--json")).json;
  }

  /** Found in this process, since starting pfc for it hundreds of times would cost CI a minute. */
  private latestRun() {
    process.env.PFC_HOME = this.world.env.PFC_HOME;
    return folderOf(runsAround(this.dir).at(-1));
  }

  async events(type?: string) {
    const journal = openDatabase(this.latestRun().journal);
    const events = journal
      .prepare("SELECT event FROM events ORDER BY seq")
      .all()
      .map(({ event }) => JSON.parse(event));
    journal.close();
    return events.filter((event) => !type || event.type === type);
  }

  /** A plain clone of the latest run's repository. */
  async result() {
    const clone = this.world.folder();
    clone.git("clone", "-q", this.latestRun().repo, ".");
    return clone;
  }
}

/** One test's machine: its own home, runs and workspace, and none of the real environment's keys. */
export class World {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "pfc-test-")));
  readonly started: Started[] = [];
  readonly home = new Folder(this, join(this.dir, "home"));
  /** Agents and evaluators can write here, and tests read it. */
  readonly shared = new Folder(this, join(this.dir, "shared"));
  readonly env: Record<string, string> = {
    PATH: `${join(this.dir, "bin")}:${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: this.home.dir,
    LANG: "C.UTF-8",
    TMPDIR: this.dir,
    PFC_HOME: join(this.dir, "state"),
    // `npm test` needs only Node and Git.
    PFC_ALLOW_UNCONFINED: "1",
    SHARED: this.shared.dir,
  };
  pfc = [process.execPath, PFC];
  /** Added to every run that the helpers start. */
  flags = ["-p", `plan=true,rest_seconds=0.05,retry_pause=0.5s,writable=${this.shared.dir}`];
  private folders = 0;

  constructor() {
    new Folder(this, join(this.dir, "bin")).write({ pfc: `#!/bin/sh\nexec "${process.execPath}" "${PFC}" "$@"\n` });
  }

  folder(name = `folder-${++this.folders}`) {
    return new Folder(this, join(this.dir, name));
  }

  project(files = {}, name?: string) {
    const project = this.folder(name);
    project.git("init", "-q", "-b", "main");
    project.commit({ ...PROJECT, ...files }, "Start");
    return project;
  }

  async redis(...more: string[]) {
    const port = await freePort();
    const start = async () => {
      const server: Started = this.folder().start([
        "redis-server",
        "--port",
        `${port}`,
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        ...more,
      ]);
      await server.says(/Ready to accept/);
      return server;
    };
    return { url: `redis://127.0.0.1:${port}`, port, server: await start(), start };
  }

  /** The live processes that were started in this world. */
  processes() {
    const read = (pid, name) => {
      try {
        return readFileSync(`/proc/${pid}/${name}`, "utf8");
      } catch {
        return "";
      }
    };
    const mine = (existsSync("/proc") ? readdirSync("/proc") : []).filter(
      (pid) => /^\d+$/.test(pid) && read(pid, "environ").includes(`SHARED=${this.shared.dir}`),
    );
    return mine
      .map((pid) => ({ pid: Number(pid), command: read(pid, "cmdline").replaceAll("\0", " ").trim() }))
      .filter(({ command }) => command && !command.includes("redis-server"));
  }

  async close() {
    await Promise.all(this.started.map((started) => started.kill()));
    spawnSync("chmod", ["-Rf", "u+rwX", this.dir]);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 10 });
  }
}
