import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as z from "zod";
import { isWithin, writeAtomically } from "../../platform/files.ts";
import { NotFound, Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";

export const FORMAT = 4;

export const RunInfo = z.object({
  format: z.int(),
  id: z.string().regex(/^[\w-]+$/),
  workspace: z.string(),
  /** Where commands find the run. With `--from`, that is not its workspace. */
  started_in: z.string(),
  created: z.string(),
});
export type RunInfo = z.infer<typeof RunInfo>;

/** How to reach the live server as its owner. */
export const ServerAddress = z.object({ url: z.string(), token: z.string(), pid: z.int() });
export type ServerAddress = z.infer<typeof ServerAddress>;

export function pfcHome(): string {
  const { PFC_HOME, XDG_STATE_HOME } = process.env;
  return resolve(PFC_HOME || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "pfc"));
}

export function newRunId(): string {
  const time = new Date().toISOString().replace(/[-:]/g, "").replace("T", "-").slice(0, 15);
  return `${time}-${randomBytes(2).toString("hex")}`;
}

/** Where everything of one run is kept. */
export class RunFolder {
  readonly dir: string;
  readonly infoFile: string;
  readonly repo: string;
  readonly publicKey: string;
  readonly secrets: string;
  readonly privateKey: string;
  readonly journal: string;
  readonly tokens: string;
  readonly history: string;
  readonly lock: string;
  readonly address: string;
  readonly given: string;
  readonly logs: string;
  readonly artifacts: string;
  /** What evaluators left in `PFC_OUT`, each file under its SHA-256. */
  readonly outputs: string;
  readonly work: string;

  /** Where the owner can read what a preparer wrote, in `.pfc/`. */
  readonly prepared: string;

  constructor(
    readonly id: string,
    parent = join(pfcHome(), "runs"),
  ) {
    this.dir = join(parent, id);
    this.prepared = join(this.dir, "prepared");
    this.infoFile = join(this.dir, "run.json");
    this.repo = join(this.dir, "repo.git");
    this.publicKey = join(this.dir, "key.pub");
    this.secrets = join(this.dir, "private");
    this.privateKey = join(this.secrets, "key.pem");
    this.journal = join(this.secrets, "journal.db");
    this.tokens = join(this.secrets, "tokens.db");
    this.history = join(this.secrets, "history.db");
    this.lock = join(this.secrets, "live.lock");
    this.address = join(this.secrets, "server.json");
    this.given = join(this.secrets, "settings.json");
    this.logs = join(this.dir, "logs");
    this.artifacts = join(this.dir, "artifacts");
    this.outputs = join(this.dir, "outputs");
    this.work = join(this.dir, "work");
  }

  /** The transcript of a session, or the output of an evaluation. */
  log(job: string): string {
    return join(this.logs, `${job}.log`);
  }

  /** The evidence that an audit's coordinators were given. */
  packet(audit: string, revision: number): string {
    return join(this.dir, "audits", `${audit}-revision-${revision}`);
  }

  writeInfo(workspace: string, started_in: string): void {
    const created = existsSync(this.infoFile) ? readJson(this.infoFile, RunInfo).created : new Date().toISOString();
    const info: RunInfo = { format: FORMAT, id: this.id, workspace, started_in, created };
    writeAtomically(this.infoFile, `${JSON.stringify(info, null, 2)}\n`);
  }

  /** Raises the format in run.json before any newer event is written, so that an older pfc refuses to open the run. */
  raiseFormat(): void {
    const info = existsSync(this.infoFile) ? readJson(this.infoFile, RunInfo) : undefined;
    if (info && info.format < FORMAT) this.writeInfo(info.workspace, info.started_in);
  }

  readAddress(): ServerAddress | undefined {
    return existsSync(this.address) ? readJson(this.address, ServerAddress) : undefined;
  }
}

export function readJson<T>(path: string, schema: z.ZodType<T>): T {
  return schema.parse(JSON.parse(readFileSync(path, "utf8")));
}

/** Every run on this machine, oldest first. A folder gets its run.json last, so half-made ones are left out. */
export function allRuns(): RunInfo[] {
  const runs = join(pfcHome(), "runs");
  return (existsSync(runs) ? readdirSync(runs) : [])
    .map((id) => new RunFolder(id).infoFile)
    .filter((info) => existsSync(info))
    .map((info) => readJson(info, RunInfo))
    .sort((one, other) => one.created.localeCompare(other.created));
}

/** The runs started in `dir`, or else in the nearest folder above it that has any. */
export function runsAround(dir: string): RunInfo[] {
  const above = allRuns().filter(({ started_in }) => isWithin(started_in, realpathSync(dir)));
  const nearest = Math.max(...above.map(({ started_in }) => started_in.length));
  return above.filter(({ started_in }) => started_in.length === nearest);
}

export function folderOf({ id, format }: RunInfo): RunFolder {
  if (format > FORMAT)
    throw new Refusal(`Run ${id} was stored by a newer pfc (format ${format}). Upgrade pfc to open it.`);
  return new RunFolder(id);
}

export function findRun(id: string | undefined): RunFolder {
  const info = id === undefined ? runsAround(process.cwd()).at(-1) : allRuns().find((one) => one.id === id);
  if (info) return folderOf(info);
  throw new NotFound(
    id === undefined
      ? "No run was started in this directory. Start one with pfc run, or see: pfc runs --all"
      : `There is no run ${oneLine(id, 80)}. See: pfc runs --all`,
  );
}
