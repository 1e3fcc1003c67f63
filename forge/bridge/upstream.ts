import { setTimeout as delay } from "node:timers/promises";
import { Octokit } from "@octokit/core";
import { composePaginateRest } from "@octokit/plugin-paginate-rest";
import * as z from "zod";
import { bridgeSecrets } from "../../machine/secrets.ts";
import type { Git } from "../../platform/git/git.ts";
import { PLAIN_FETCH } from "../../platform/git/git.ts";
import { forgeConfig, LFS_CONFIG } from "../../platform/git/origin.ts";
import { ObjectId } from "../../receipts/statement.ts";
import type { BridgeSettings } from "../../settings/settings.ts";
import { oneLine } from "../../text/words.ts";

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

const PullAddress = z.object({ html_url: z.string() });
const ParentRepository = z.object({ full_name: z.string(), default_branch: z.string() });
type ParentRepository = z.infer<typeof ParentRepository>;
const Repository = z.object({ id: z.number(), fork: z.boolean(), parent: ParentRepository.nullish() });

const Comment = z.object({ id: z.number(), body: z.string().default(""), user: User, created_at: z.string() });
export type Comment = z.infer<typeof Comment>;

// GitHub says `event` and `actor`. Gitea says `type` and `user`, with a body of "1" for a label that was added.
const TimelineEvent = z.object({
  event: z.string().nullish(),
  type: z.string().nullish(),
  body: z.string().nullish(),
  actor: User,
  user: User,
  label: z.object({ name: z.string() }).nullish(),
});
const Failure = z.object({
  status: z.int(),
  message: z.string(),
  response: z.object({ headers: z.record(z.string(), z.unknown()) }).optional(),
});

export interface CommitStatus {
  state: "pending" | "success" | "failure";
  description: string;
}

const SECONDARY_LIMIT_MS = 60_000;

/** How long the forge has asked the client to wait after a failed call. */
export function waitAskedFor(error: unknown, now: number): number {
  const { status, message = "", response } = Failure.safeParse(error).data ?? {};
  const headers = response?.headers ?? {};
  const after = headers["retry-after"];
  if (after !== undefined)
    return (Number.isNaN(Number(after)) ? Date.parse(String(after)) - now : Number(after) * 1000) || 0;
  if (headers["x-ratelimit-remaining"] === "0") return Number(headers["x-ratelimit-reset"]) * 1000 - now || 0;
  return status === 429 || (status === 403 && /rate limit|abuse/i.test(message)) ? SECONDARY_LIMIT_MS : 0;
}

function isMissing(error: unknown): boolean {
  return Failure.safeParse(error).data?.status === 404;
}

/** The repository on GitHub or Gitea. For these calls Gitea's API is GitHub's, so one client serves both. */
export class Upstream {
  readonly gitUrl: string;

  private readonly octokit: Octokit;
  private readonly repo: string;
  private quietUntil = 0;
  private defaultBranch: string | undefined;

  constructor(
    readonly settings: BridgeSettings,
    private readonly central: Git,
    private readonly lfs: boolean,
    closed: AbortSignal,
    private readonly token: () => string = () => bridgeSecrets().token,
  ) {
    const { kind, url, repo, api_url } = settings;
    const usual =
      kind === "gitea" ? `${url}/api/v1` : url === "https://github.com" ? "https://api.github.com" : `${url}/api/v3`;
    this.gitUrl = `${url}/${repo}.git`;
    this.repo = `/repos/${repo}`;

    this.octokit = new Octokit({ baseUrl: api_url ?? usual, userAgent: "pfc" });
    this.octokit.hook.wrap("request", async (request, options) => {
      while (this.quietUntil > performance.now())
        await delay(this.quietUntil - performance.now(), undefined, { signal: closed });
      closed.throwIfAborted();
      // Octokit's inner hooks keep a reference to `options`, so it must be changed and not copied.
      options.headers.authorization = `token ${token()}`;
      options.request = { ...options.request, signal: AbortSignal.timeout(TIMEOUT_MS) };
      try {
        return await request(options);
      } catch (error) {
        const wait = waitAskedFor(error, Date.now());
        this.quietUntil = Math.max(this.quietUntil, performance.now() + Math.min(wait, 3_600_000));
        throw error;
      }
    });
  }

  /** The token is read for each call, since an App's lasts an hour and its file is then renewed. */
  get git(): Git {
    const lfs = this.lfs && { ...LFS_CONFIG, "lfs.url": `${this.gitUrl}/info/lfs` };
    return this.central.with({
      config: { ...forgeConfig(this.gitUrl, this.token()), ...lfs, "fetch.fsckObjects": "true" },
    });
  }

  /** Pushes each `[ref, commit]`. Returns the refs that the forge refused, with its reasons. */
  async push(updates: [string, string][], atomic: boolean): Promise<Map<string, string>> {
    // GitHub refuses a commit whose LFS objects it lacks.
    if (this.lfs) await this.git.run(["lfs", "push", this.gitUrl, ...updates.map(([, commit]) => commit)]);
    const refspecs = updates.map(([ref, commit]) => `${commit}:${ref}`);
    const { code, stdout, stderr } = await this.git.attempt([
      "push",
      "--porcelain",
      ...(atomic ? ["--atomic"] : []),
      this.gitUrl,
      ...refspecs,
    ]);
    const refused = [...stdout.toString().matchAll(/^!\t\w+:(\S+)\t(.*)/gm)];
    if (code !== 0 && refused.length === 0) throw new Error(`git push failed: ${oneLine(`${stderr} ${stdout}`, 500)}`);
    return new Map(refused.map(([, ref = "", why = ""]) => [ref, why]));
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
    await this.git.run([...PLAIN_FETCH, this.gitUrl, `+${ref}:${local}`]);
    const commit = ObjectId.parse(await this.git.resolve(local));
    // An object that the forge lacks fails that commit's evaluation, and nothing else.
    if (this.lfs) await this.git.attempt(["lfs", "fetch", this.gitUrl, commit]);
    return commit;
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
    const happenings = await this.timeline(number);
    const last = happenings.findLast(
      ({ event, type, body, label }) =>
        (label?.name === MERGE_LABEL && (event === "labeled" || body === "1")) || (sincePush && type === "pull_push"),
    );
    return last?.label ? (last.actor ?? last.user)?.login : undefined;
  }

  async setStatus(commit: string, status: CommitStatus): Promise<void> {
    // GitHub refuses characters of four bytes here, such as emoji.
    const description = status.description.replace(/[\u{10000}-\u{10ffff}]/gu, "?");
    await this.call("POST", `/statuses/${commit}`, z.unknown(), { ...status, description, context: "pfc" });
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

  /** Where a pull request from the branch `head` goes, and the one that is open there. A fork's goes to its parent. */
  private async placeOfPull(head: string): Promise<{ repo: string; parent?: ParentRepository; open?: Pull }> {
    const own = await this.call("GET", "", Repository);
    const parent = (own.fork && own.parent) || undefined;
    const repo = parent ? `/repos/${parent.full_name}` : this.repo;
    const pulls = await this.list("/pulls", Pull, { state: "open" }, repo);
    return { repo, parent, open: pulls.find((pull) => pull.head.ref === head && pull.head.repo?.id === own.id) };
  }

  /** Opens the pull request of the branch `head`, or brings its words up to date. Returns its address. */
  async keepPull({ head, base, ...words }: Parameters<Upstream["openPull"]>[0]): Promise<string> {
    const { repo, parent, open } = await this.placeOfPull(head);
    if (open) return (await this.call("PATCH", `/pulls/${open.number}`, PullAddress, words, repo)).html_url;
    const branches = { head, base };
    if (parent) {
      branches.head = `${this.settings.repo.split("/")[0]}:${head}`;
      await this.call("GET", `/branches/${encodeURIComponent(base)}`, z.unknown(), undefined, repo).catch(
        (error: unknown) => {
          if (!isMissing(error)) throw error;
          branches.base = parent.default_branch;
        },
      );
    }
    return (await this.call("POST", "/pulls", PullAddress, { ...branches, ...words }, repo)).html_url;
  }

  /** Closes the pull request of the branch `head`, if one is open. Returns its address. */
  async closePull(head: string, body: string): Promise<string | undefined> {
    const { repo, open } = await this.placeOfPull(head);
    const closing = { state: "closed", body };
    return open && (await this.call("PATCH", `/pulls/${open.number}`, PullAddress, closing, repo)).html_url;
  }

  /**
   * Gitea does not link this list's next page, and may leave entries out of any page. So pages are read until one is
   * empty.
   */
  private async timeline(number: number): Promise<z.infer<typeof TimelineEvent>[]> {
    const path = `/issues/${number}/timeline`;
    if (this.settings.kind !== "gitea") return this.list(path, TimelineEvent);
    const all: z.infer<typeof TimelineEvent>[] = [];
    for (let page = 1; ; page++) {
      const some = await this.call("GET", `${path}?limit=50&page=${page}`, z.array(TimelineEvent).nullable());
      if (!some?.length) return all;
      all.push(...some);
    }
  }

  private async call<T>(
    method: string,
    path: string,
    schema: z.ZodType<T>,
    data?: object,
    repo: string = this.repo,
  ): Promise<T> {
    return schema.parse((await this.octokit.request(`${method} ${repo}${path}`, { data })).data);
  }

  private async list<T>(
    path: string,
    schema: z.ZodType<T>,
    query: object = {},
    repo: string = this.repo,
  ): Promise<T[]> {
    const size = this.settings.kind === "gitea" ? { limit: 50 } : { per_page: 100 };
    return z.array(schema).parse(await composePaginateRest(this.octokit, `GET ${repo}${path}`, { ...query, ...size }));
  }
}
