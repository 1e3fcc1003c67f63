import { mkdirSync, mkdtempSync, readlinkSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { loginNeeds } from "../../lanes/backends/own-login.ts";
import { requireOwnPackages, unconfinedPlace } from "../../machine/confinement-findings.ts";
import { withholdFrom, withoutLogins } from "../../machine/credentials.ts";
import { buildEnv } from "../../machine/own-sources.ts";
import { refusedWrite } from "../../machine/sandbox-advice.ts";
import { rulesFor } from "../../platform/sandbox-rules.ts";
import { seatbeltProfile, seatbeltWords } from "../../platform/sandbox-seatbelt.ts";

afterEach(() => void vi.unstubAllEnvs());

/** A scratch folder with these files, which is also the home. */
function folderWith(files: Record<string, string>) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "pfc-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  for (const name of Object.keys(process.env))
    if (/^(CLAUDE|CODEX|GEMINI|GOOGLE|XDG|CARGO)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", dir);
  return (...path: string[]) => join(dir, ...path);
}

const no = () => false;

test("variables that only look like credentials are kept", () => {
  const env = {
    TOKENIZERS_PARALLELISM: "maybe",
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: "64000",
    GIT_AUTHOR_NAME: "Someone Long",
    PWD: "/home/me/task-0123456789012345678901",
    SORT_KEY: "name",
    HF_HUB_DISABLE_IMPLICIT_TOKEN: "1",
    HTTPS_PROXY: "http://me:made-up@proxy.example:3128",
    REMOTE: "ssh://git@git.example/a.git",
    GIT_CONFIG_KEY_0: "http.extraHeader",
  };
  const more = { GIT_CONFIG_VALUE_0: "Authorization: Basic bWU=", REDIS_URL: "redis://:a@b@db.example/0" };
  expect(withholdFrom({ ...env, ...more }, no, no)).toEqual({
    env: { ...env, GIT_CONFIG_VALUE_0: "", REDIS_URL: "redis://db.example/0" },
    withheld: more,
  });
});

test("a tool's settings lose their logins, however they were saved, and keep all else", () => {
  const reference = `//a.example/:_authToken=$\{NPM_TOKEN}\r\n`;
  const npmrc = `\uFEFF_AUTH = abc\r\nregistry=https://me:pw@a.example/\r\nproxy=http://me:pw@b.example\r\n`;
  const rest = "registry=https://a.example/\r\nproxy=http://me:pw@b.example\r\n";
  expect(withoutLogins(npmrc + reference, {})).toBe(rest);
  expect(withoutLogins(npmrc + reference, { NPM_TOKEN: "passed" })).toBe(rest + reference);
  expect(withoutLogins("\uFEFF<a><id>x</id><password>\r\np\r\n</password></a>", {})).toBe("\uFEFF<a><id>x</id></a>");
});

test.for<[string, object, object, string[], string[]]>([
  ["claude/m", {}, {}, ["ANTHROPIC_API_KEY"], []],
  ["claude/m", { CLAUDE_CODE_USE_BEDROCK: "1" }, {}, ["ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY"], [".aws"]],
  ["claude/m", { CLAUDE_CODE_USE_BEDROCK: "0" }, {}, ["ANTHROPIC_API_KEY"], []],
  [
    "claude/m",
    {},
    { ".claude/settings.json": '{"env":{"CLAUDE_CODE_USE_VERTEX":"1"}}' },
    ["ANTHROPIC_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"],
    [".config/gcloud"],
  ],
  ["codex/m", { CLAUDE_CODE_USE_BEDROCK: "1" }, {}, ["OPENAI_API_KEY"], []],
  ["codex/m", {}, { ".codex/config.toml": 'env_key = "GROQ_API_KEY"' }, ["OPENAI_API_KEY", "GROQ_API_KEY"], []],
  ["gemini/m", { GOOGLE_GENAI_USE_VERTEXAI: "true" }, {}, ["GOOGLE_APPLICATION_CREDENTIALS"], [".config/gcloud"]],
  ["opencode/groq/m", {}, {}, ["GROQ_API_KEY"], []],
  ["opencode/amazon-bedrock/m", {}, {}, ["AWS_SECRET_ACCESS_KEY"], [".aws"]],
  ["copilot/m", {}, {}, ["GH_TOKEN"], []],
  ["cmd/amazon-bedrock.sh", {}, {}, [], []],
])("%s with %j and %j gets its own login and no other", ([spec, env, files, variables, folders]) => {
  const at = folderWith(files as any);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const [cli, ...model] = spec.split("/");
  const needs = loginNeeds({ cli, model: model.join("/") } as any, { providers: {}, acp: {} } as any);
  const all = `ANTHROPIC_API_KEY OPENAI_API_KEY GROQ_API_KEY GH_TOKEN AWS_SECRET_ACCESS_KEY GOOGLE_APPLICATION_CREDENTIALS`;
  expect(all.split(" ").filter(needs.variable)).toEqual(variables);
  expect([".aws", ".config/gcloud", ".ssh"].filter((path) => needs.files.includes(at(path)))).toEqual(folders);
});

test("a build folder that checkouts would share moves into each, also one from Cargo's own settings", () => {
  folderWith({ ".cargo/config.toml": '[build]\r\n# build-dir = "/a"\r\ntarget-dir = "/b"\r\n' });
  expect(buildEnv({ UV_PROJECT_ENVIRONMENT: "/envs/a", MIX_BUILD_PATH: "out" }, "/own")).toEqual({
    UV_PROJECT_ENVIRONMENT: "/own/uv_project_environment",
    CARGO_TARGET_DIR: "/own/cargo_target_dir",
  });
});

test("without bubblewrap, a linked node_modules that leads to the owner's packages is refused", () => {
  const at = folderWith({
    "packages/a/index.js": "",
    "node_modules/.pnpm/b/index.js": "",
    "node_modules/@my/.keep": "",
  });
  const check = (sandbox) => () =>
    requireOwnPackages(
      { dir: at(), root: at() } as any,
      { link: ["node_modules"], eval_on: ["local"] } as any,
      sandbox,
    );
  symlinkSync(".pnpm/b", at("node_modules/b"));
  expect(check("none")).not.toThrow();
  symlinkSync("../../packages/a", at("node_modules/@my/a"));
  expect(check("seatbelt")).toThrow(at("packages/a"));
  expect(check("bwrap")).not.toThrow();
});

test("the start says where evaluations have no sandbox", () => {
  const said = (eval_on: string[], image?: string) => unconfinedPlace({ eval_on, image } as any);
  expect([said(["ssh://gpu"]), said(["slurm"]), said(["ssh://gpu"], "debian"), said(["local"])]).toEqual([
    expect.stringContaining("no sandbox on"),
    expect.stringContaining("no sandbox in a Slurm job"),
    undefined,
    undefined,
  ]);
});

test("a refused write's path is found in each tool's words", () => {
  const at = folderWith({ "data/a": "", "linked/a": "", "tree/a": "" });
  symlinkSync(at("linked"), at("tree/in"));
  const mounts = {
    temp: at("tree"),
    shared: [],
    hidden: [],
    own: [at("tree")],
    readOnly: [at("linked")],
    mentions: [at()],
  };
  const confined = { sandbox: "bwrap", mounts, rules: rulesFor(mounts) } as any;
  const refused = (output: string) => refusedWrite(confined, output, at("tree"));
  const path = at("data/new/file");
  for (const output of [
    `/bin/sh: 1: cannot create ${path}: Read-only file system`,
    `  File "/usr/lib/os.py", line 2\nOSError: [Errno 30] Read-only file system: '${path}'`,
    `Error: EROFS: read-only file system, open '${path}'\n    at /usr/lib/x.js`,
    `failed to create directory \`${path}\`\n\nCaused by:\n  Read-only file system (os error 30)`,
    `java.io.FileNotFoundException: ${path} (Read-only file system)`,
  ])
    expect(refused(output), output).toEqual({ folder: at("data"), advice: expect.stringContaining(path) });
  expect(refused("touch: cannot touch 'in/b': Read-only file system")).toEqual({
    advice: expect.stringContaining("pfc keeps that path read-only"),
  });
  expect(refused("// This may fail on a read-only file system.")).toBeUndefined();
});

/** Decides as Seatbelt does: of the lines for an operation whose filter matches, the last holds. */
function allows(profile: string, operation: string, path: string) {
  const lines = profile.split("\n").map((line) => /^\((allow|deny) ([\w* -]+?)(?: \((.*)\))?\)$/.exec(line) ?? []);
  const matches = (filter?: string) => {
    const [, kind, text] = /(subpath|literal) (".*")/.exec(filter ?? "") ?? [];
    if (!kind) return !filter;
    return path === JSON.parse(text) || (kind === "subpath" && path.startsWith(`${JSON.parse(text)}/`));
  };
  const applies = (names = "") => names === "default" || names.split(" ").includes(operation);
  return lines.findLast(([, , names, filter]) => applies(names) && matches(filter))?.[1] === "allow";
}

test("Seatbelt's profile allows what bubblewrap's mounts would", () => {
  const own = 'state/a "b" \\c';
  const files = [`${own}/file`, "state/key", "state/temp/a", ".ssh/id", ".cargo/bin", ".cargo/credentials", ".npmrc"];
  const at = folderWith(Object.fromEntries([...files, "state/clean", "cli/deep/settings"].map((name) => [name, ""])));
  const copies = [{ path: at(".npmrc"), source: at("state/clean") }];
  const credentials = [at(".cargo/credentials")];
  const mounts = {
    ...{ temp: at("state/temp"), shared: [at("cli")], hidden: [at("state")], own: [at(own)], mentions: [] },
    readOnly: [at("cli/deep/settings")],
    home: { dir: at(), shown: [], stores: [at(".cargo")], credentials, copies, blank: at("state/clean") },
  };
  const rules = rulesFor(mounts);
  const profile = seatbeltProfile(rules, false);
  const access = (path: string) =>
    (allows(profile, "file-read*", path) ? "r" : "") + (allows(profile, "file-write*", path) ? "w" : "");
  const expected = {
    ...{ [`${own}/file`]: "rw", "state/temp/a": "rw", "cli/login": "rw", "cli/deep/new": "rw" },
    ...{ ".cargo/bin": "r", "state/clean": "r", "cli/deep/settings": "r", "cli/deep": "r", state: "r" },
    ...{ "state/key": "", ".ssh/id": "", ".cargo/credentials": "", ".npmrc": "" },
  };
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, access(at(path))]))).toEqual(expected);
  expect(["/usr/bin/git", "/dev/null", `${realpathSync("/tmp")}/other`].map(access)).toEqual(["r", "rw", ""]);
  // A line for one operation would outrank the later lines for its wildcard.
  expect(profile).not.toMatch(/file-(read|write)-/);

  const reaches = (offline: boolean, path: string) => allows(seatbeltProfile(rules, offline), "network-outbound", path);
  expect([reaches(false, "a host"), reaches(false, at(".ssh/agent")), reaches(true, "a host")]).toEqual([
    true,
    false,
    false,
  ]);
  expect([reaches(true, at("state/temp/socket")), reaches(true, at(".cargo/socket"))]).toEqual([true, false]);

  const home = seatbeltWords(rules, mounts).at(-1).slice("HOME=".length);
  expect([dirname(home), readlinkSync(`${home}/.cargo`), readlinkSync(`${home}/.npmrc`)]).toEqual([
    at("state/temp"),
    at(".cargo"),
    at("state/clean"),
  ]);
});
