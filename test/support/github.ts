import { spawnSync } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Ajv } from "ajv";
import { lacking, ROOT } from "./programs.ts";
import type { Folder } from "./world.ts";

export const SECRET = "webhook-secret";
const WRITERS = ["writer"];
let published;

/** GitHub's own descriptions of its API and webhooks, with their examples. */
function load(context) {
  const read = (path) => JSON.parse(readFileSync(`${ROOT}/test/outside/node_modules/@octokit/${path}`, "utf8"));
  if (!existsSync(`${ROOT}/test/outside/node_modules/@octokit`)) lacking(context, "@octokit/openapi is not installed");
  const [api, hooks] = [read("openapi/generated/api.github.com.json"), read("webhooks-schemas/schema.json")];
  // OpenAPI's `nullable` without a type is not JSON Schema.
  const plain = (schema) =>
    JSON.parse(JSON.stringify(schema), (_key, value) =>
      value?.nullable === true
        ? { anyOf: [{ ...value, nullable: undefined }, { type: "null" }] }
        : value?.nullable === false
          ? { ...value, nullable: undefined }
          : value,
    );
  const ajv = new Ajv({
    strict: false,
    validateFormats: false,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false },
  });
  ajv.addSchema({ components: { schemas: plain(api.components.schemas) } }, "api").addSchema(hooks, "hooks");
  const validators = new Map();
  const faults = (schema, value) => {
    const key = JSON.stringify(plain(schema)).replaceAll('"#/components', '"api#/components');
    if (!validators.has(key)) validators.set(key, ajv.compile(JSON.parse(key)));
    return validators.get(key)(value) ? [] : [ajv.errorsText(validators.get(key).errors)];
  };
  const follow = (node) =>
    node.$ref
      ? node.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], api)
      : node;
  return { api, faults, follow, examples: read("webhooks-examples/api.github.com/index.json") };
}

/** A GitHub on loopback. Every call, answer and delivery is checked against the published schemas. */
export class GitHub {
  url: string;
  readonly pulls: any[] = [];
  readonly comments: any[] = [];
  readonly statuses: any[] = [];
  readonly calls: { route: string; at: number; authorization: string }[] = [];
  readonly faults: string[] = [];
  /** Answers in place of the API, while it returns true. */
  interfere: (response) => boolean = () => false;
  gitIsDown = false;
  private readonly news = new EventEmitter();

  constructor(readonly repo: Folder) {}

  async start(context) {
    published ??= load(context);
    const server = createServer(async (request, response) => {
      const [url, body] = [new URL(request.url, this.url), await buffer(request)];
      if (url.pathname.startsWith("/acme/solver.git")) this.serveGit(url, request, body, response);
      else this.serveApi(url, request, body, response);
      this.news.emit("news");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void server.close().closeAllConnections());
    this.url = `http://127.0.0.1:${(server.address() as any).port}`;
    return this;
  }

  async until<T>(found: () => T): Promise<T> {
    while (!found()) await once(this.news, "news");
    return found();
  }

  branch(name: string) {
    return this.repo.git("for-each-ref", "--format=%(objectname)", `refs/heads/${name}`);
  }

  /** Pushes a clone's HEAD as pull request `number`, or as its new head. */
  propose(clone: Folder, number: number, author: string, fork: boolean) {
    clone.git("push", "-qf", this.repo.dir, `HEAD:refs/pull/${number}/head`);
    this.pulls[number - 1] = {
      labels: [],
      ...this.pulls[number - 1],
      number,
      author,
      fork,
      ref: `topic-${number}`,
      sha: clone.git("rev-parse", "HEAD"),
    };
    return this.pulls[number - 1];
  }

  /** A published example of this webhook, about `pull`. */
  payload(action: string, pull: any, sender: string) {
    const example = structuredClone(
      published.examples
        .find(({ name }) => name === "pull_request")
        .examples.findLast(
          (one) =>
            one.action === action &&
            published.faults({ $ref: `hooks#/definitions/pull_request$${action}` }, one).length === 0,
        ),
    );
    Object.assign(example.pull_request, { number: pull.number, title: randomUUID() }).head.sha = pull.sha;
    example.repository.full_name = "acme/solver";
    example.sender.login = sender;
    if (example.label) example.label.name = "pfc:merge";
    this.faults.push(...published.faults({ $ref: `hooks#/definitions/pull_request$${action}` }, example));
    return JSON.stringify(example);
  }

  async deliver(server: string, body: string, { secret = SECRET, id = randomUUID() as string } = {}) {
    const headers = {
      "x-github-event": "pull_request",
      "x-github-delivery": id,
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    return (await fetch(`${server}/webhooks/github`, { method: "POST", body, headers })).status;
  }

  private serveGit(url, request, input, response) {
    if (this.gitIsDown) return response.writeHead(503).end();
    const env = {
      ...this.repo.world.env,
      GIT_PROJECT_ROOT: this.repo.dir,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "pfc",
      PATH_INFO: url.pathname.split(".git")[1],
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const { stdout } = spawnSync("git", ["http-backend"], { env, input });
    response
      .setHeader("content-type", /Content-Type: (\S+)/.exec(stdout.toString())[1])
      .end(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4));
  }

  private serveApi(url, request, raw, response) {
    const { api, faults, follow } = published;
    const path = url.pathname.replace("/api/v3", "");
    const template = Object.keys(api.paths)
      .filter((one) => new RegExp(`^${one.replace(/\{[^}]+\}/g, "[^/]+")}$`).test(path))
      .sort((one, other) => one.split("{").length - other.split("{").length)[0];
    const operation = api.paths[template][request.method.toLowerCase()];
    const body = raw.length > 0 ? JSON.parse(raw.toString()) : undefined;
    this.calls.push({
      route: operation.operationId,
      at: performance.now(),
      authorization: request.headers.authorization,
    });
    if (this.interfere(response)) return;
    const known = operation.parameters.map((parameter) => follow(parameter).name);
    this.faults.push(
      ...[...url.searchParams.keys()].filter((name) => !known.includes(name)),
      ...(operation.requestBody ? faults(operation.requestBody.content["application/json"].schema, body) : []),
    );

    const status = operation.responses[201] ? 201 : 200;
    const { schema, examples } = operation.responses[status].content["application/json"];
    const example = structuredClone(follow(Object.values(examples)[0]).value);
    let answer = this.answer(operation.operationId, example, path.split("/")[5], path.split("/").at(-1), body);
    if (Array.isArray(answer)) {
      // One item a page, so that a client that ignores Link misses nearly everything.
      const page = Number(url.searchParams.get("page") ?? 1);
      url.searchParams.set("page", `${page + 1}`);
      if (answer.length > page) response.setHeader("link", `<${url}>; rel="next"`);
      answer = answer.slice(page - 1, page);
    }
    // Some of GitHub's own examples miss its schemas, so only a fault that the mock adds counts.
    if (faults(schema, example).length === 0)
      this.faults.push(...faults(schema, answer).map((fault) => `${operation.operationId}: ${fault}`));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(answer));
  }

  private answer(operation: string, example: any, subject: string, last: string, body: any) {
    const [item] = Array.isArray(example) ? example : [];
    const user = (login) => ({ ...(item.user ?? item.actor), login });
    const comment = ({ id, body: text, author }) => ({
      ...item,
      id,
      body: text,
      user: user(author),
      created_at: new Date().toISOString(),
    });
    switch (operation) {
      case "repos/get":
        return { ...example, id: 1, default_branch: "main", fork: false };
      case "repos/get-collaborator-permission-level":
        return { ...example, permission: WRITERS.includes(subject) ? "write" : "read" };
      case "pulls/list":
        return this.pulls.map(({ number, author, fork, ref, sha, labels }) => ({
          ...item,
          number,
          user: user(author),
          labels: labels.map(() => ({ ...item.labels[0], name: "pfc:merge" })),
          head: { ...item.head, ref, sha, repo: { ...item.head.repo, id: fork ? 2 : 1 } },
          base: { ...item.base, ref: "main", repo: { ...item.base.repo, id: 1 } },
        }));
      case "issues/list-events-for-timeline":
        return this.pulls[Number(subject) - 1].labels.map((login) => ({
          ...item,
          event: "labeled",
          actor: user(login),
          label: { name: "pfc:merge", color: "ffffff" },
        }));
      case "issues/list-comments-for-repo":
        return this.comments.map(comment);
      case "issues/list-comments":
        return this.comments.filter(({ number }) => number === Number(subject)).map(comment);
      case "issues/create-comment":
        this.comments.push({ id: this.comments.length + 1, number: Number(subject), author: "pfc", ...body });
        return example;
      case "issues/update-comment":
        Object.assign(this.comments[Number(last) - 1], body);
        return example;
      case "repos/create-commit-status":
        this.statuses.push({ sha: last, ...body });
        return example;
      case "pulls/update":
        Object.assign(this.pulls[Number(last) - 1], body);
        return example;
      case "pulls/create":
        this.pulls.push({
          number: this.pulls.length + 1,
          author: "pfc",
          ref: body.head,
          body: body.body,
          sha: this.branch(body.head),
          labels: [],
        });
        return example;
      default:
        throw new Error(`the mock has no ${operation}`);
    }
  }
}
