import { setTimeout as delay } from "node:timers/promises";
import { Octokit } from "@octokit/core";
import { composePaginateRest } from "@octokit/plugin-paginate-rest";
import * as z from "zod";
import type { Git } from "../../platform/git/git.ts";
import { forgeConfig } from "../../platform/git/origin.ts";
import { ObjectId } from "../../receipts/statement.ts";
import type { BridgeSettings } from "../../settings/settings.ts";

export const MERGE_LABEL = "pfc:merge";
const TIMEOUT_MS = 30_000;

const User = z.object({ login: z.string() }).nullish();
const Branch = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });
const Pull = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  user: User,
  labels: z.array(z.object({ name: z.string() })).nullish(),
  head: Branch,
  base: Branch,
});
export type Pull = z.infer<typeof Pull>;

const Comment = z.object({ id: z.number(), body: z.string().default(""), user: User, created_at: z.string() });
export type Comment = z.infer<typeof Comment>;

// GitHub says `event` and `actor`. Gitea says `type` and `user`, with a body of "1" for a label that was added.
const Happening = z.object({
  event: z.string().nullish(),
  type: z.string().nullish(),
  body: z.string().nullish(),
  actor: User,
  user: User,
  label: z.object({ name: z.string() }).nullish(),
});
const Failure = z.object({
  status: z.int(),
  response: z.object({ headers: z.record(z.string(), z.unknown()) }).optional(),
});

export interface CommitStatus {
  state: "pending" | "success" | "failure";
  description: string;
}

/** How long an answer's headers ask the client to stay away. */
function waitAskedFor(headers: Record<string, unknown>, now: number): number {
  const after = headers["retry-after"];
  if (after !== undefined)
    return (Number.isNaN(Number(after)) ? Date.parse(String(after)) - now : Number(after) * 1000) || 0;
  return headers["x-ratelimit-remaining"] === "0" ? Number(headers["x-ratelimit-reset"]) * 1000 - now || 0 : 0;
}

function isMissing(error: unknown): boolean {
  return Failure.safeParse(error).data?.status === 404;
}

/** The repository on GitHub or Gitea. For these calls Gitea's API is GitHub's, so one client serves both. */
export class Upstream {
  readonly gitUrl: string;
  readonly git: Git;
  private readonly octokit: Octokit;
  private readonly repo: string;
  private quietUntil = 0;
  private defaultBranch: string | undefined;

  constructor(
    readonly settings: BridgeSettings,
    token: string,
    central: Git,
    closed: AbortSignal,
  ) {
    const { kind, url, repo, api_url } = settings;
    const usual =
      kind === "gitea" ? `${url}/api/v1` : url === "https://github.com" ? "https://api.github.com" : `${url}/api/v3`;
    this.gitUrl = `${url}/${repo}.git`;
    this.repo = `/repos/${repo}`;
    this.git = central.with({ config: { ...forgeConfig(this.gitUrl, token), "fetch.fsckObjects": "true" } });
    this.octokit = new Octokit({ auth: token, baseUrl: api_url ?? usual, userAgent: "pfc" });
    this.octokit.hook.wrap("request", async (request, options) => {
      while (this.quietUntil > performance.now())
        await delay(this.quietUntil - performance.now(), undefined, { signal: closed });
      closed.throwIfAborted();
      // Octokit's inner hooks keep a reference to `options`, so it must be changed and not copied.
      options.request = { ...options.request, signal: AbortSignal.timeout(TIMEOUT_MS) };
      try {
        return await request(options);
      } catch (error) {
        const wait = waitAskedFor(Failure.safeParse(error).data?.response?.headers ?? {}, Date.now());
        this.quietUntil = Math.max(this.quietUntil, performance.now() + Math.min(wait, 3_600_000));
        throw error;
      }
    });
  }

  /** The branch that people work on. */
  async branch(): Promise<string> {
    this.defaultBranch ??=
      this.settings.branch ?? (await this.call("GET", "", z.object({ default_branch: z.string() }))).default_branch;
    return this.defaultBranch;
  }

  /** Fetches one ref into refs/pfc/upstream/, and returns its commit. */
  async fetch(ref: string, as: string): Promise<string> {
    const local = `refs/pfc/upstream/${as}`;
    await this.git.run([
      "fetch",
      "--quiet",
      "--no-tags",
      "--no-auto-gc",
      "--no-write-fetch-head",
      this.gitUrl,
      `+${ref}:${local}`,
    ]);
    return ObjectId.parse(await this.git.resolve(local));
  }

  openPulls(): Promise<Pull[]> {
    return this.list("/pulls", Pull, { state: "open" });
  }

  commentsSince(since: string): Promise<Comment[]> {
    return this.list("/issues/comments", Comment, { since });
  }

  async canWrite(login: string | undefined): Promise<boolean> {
    if (!login) return false;
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.call("GET", path, z.object({ permission: z.string() })).catch((error: unknown) =>
      isMissing(error) ? undefined : Promise.reject(error),
    );
    return ["write", "admin", "owner"].includes(answer?.permission ?? "");
  }

  /** Who last put the merge label on a pull request. With `sincePush`, nobody if Gitea has seen a push after that. */
  async labeller(number: number, sincePush: boolean): Promise<string | undefined> {
    const happenings = await this.list(`/issues/${number}/timeline`, Happening);
    const last = happenings.findLast(
      ({ event, type, body, label }) =>
        (label?.name === MERGE_LABEL && (event === "labeled" || body === "1")) || (sincePush && type === "pull_push"),
    );
    return last?.label ? (last.actor ?? last.user)?.login : undefined;
  }

  async setStatus(commit: string, status: CommitStatus): Promise<void> {
    await this.call("POST", `/statuses/${commit}`, z.unknown(), { ...status, context: "pfc" });
  }

  /** Edits the comment that starts with `marker`, or makes it. */
  async keepComment(number: number, marker: string, text: string): Promise<void> {
    const data = { body: `${marker}\n${text}` };
    const earlier = (await this.list(`/issues/${number}/comments`, Comment)).find(({ body }) =>
      body.startsWith(marker),
    );
    await (earlier
      ? this.call("PATCH", `/issues/comments/${earlier.id}`, z.unknown(), data)
      : this.call("POST", `/issues/${number}/comments`, z.unknown(), data));
  }

  async openPull(data: { head: string; base: string; title: string; body: string }): Promise<void> {
    await this.call("POST", "/pulls", z.unknown(), data);
  }

  private async call<T>(method: string, path: string, schema: z.ZodType<T>, data?: object): Promise<T> {
    return schema.parse((await this.octokit.request(`${method} ${this.repo}${path}`, { data })).data);
  }

  private async list<T>(path: string, schema: z.ZodType<T>, query: object = {}): Promise<T[]> {
    const size = this.settings.kind === "gitea" ? { limit: 50 } : { per_page: 100 };
    return z
      .array(schema)
      .parse(await composePaginateRest(this.octokit, `GET ${this.repo}${path}`, { ...query, ...size }));
  }
}
