import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { pathFrom } from "../../../platform/files.ts";
import type { Env } from "../../../platform/git/git.ts";
import type { Settings } from "../../../settings/settings.ts";
import type { Backend, Invocation } from "../backend.ts";
import type { Extras } from "../extras.ts";
import { askCli, extrasIn, strippedHome, withoutHooks } from "../extras.ts";
import { homeAt } from "../home.ts";

// The agents that pfc knows on the Agent Client Protocol. To add one, add a row.

export interface AcpStart {
  /** Undefined leaves the choice to the agent. */
  model?: string;
  provider?: { url: string; key: string };
  /** US dollars per million tokens, if pfc knows them. */
  rates?: { input: number; output: number; cache_read: number; cache_write: number };
  onlyReads: boolean;
  /** How long the session may last. One shell command may take as long. */
  commandLimitMs: number;
  /** The names of the user's MCP servers that must not start in this session. */
  without: string[];
  /** The settings of `acp/NAME`. */
  own?: Settings["acp"][string];
}

export interface AcpAgent extends Pick<Backend, "name" | "keys" | "login" | "pricedBy" | "homes" | "extras"> {
  /** Its npm package. `acp/NAME` has none. */
  install?: string;
  /**
   * How the agent reports its usage: dollars so far, tokens for each request, tokens for each prompt, total tokens so
   * far, or not at all.
   */
  reports: "dollars" | "request" | "prompt" | "total" | "nothing";
  /** The agent leaves its thinking out of both its output tokens and its total. */
  thinksApart?: boolean;
  /** For an agent whose shell timeout cannot be raised: after so many seconds, a waiting pfc command returns. */
  waitLimit?: number;
  start(choice: AcpStart): Pick<Invocation, "argv" | "env">;
  /** Writes settings for one session into its own folder, and returns the variables that name them. */
  configure?(dir: string): Promise<Env>;
  /** Keeps the user's MCP servers and hooks from a session that only reads, in `cwd`. `dir` is the session's own folder. */
  strip?(cwd: string, dir: string): Promise<{ words?: string[]; env?: Env; without?: string[] }>;
}

const flag = (name: string, value: string | undefined): string[] => (value ? [name, value] : []);
const EXTRAS = ["extensions/", "commands/", "skills/", "agents/"];

const geminiHome = (): string => join(homeAt("GEMINI_CLI_HOME", ""), ".gemini");
const qwenHome = (): string => homeAt("QWEN_HOME", ".qwen");
const copilotHome = (): string => homeAt("COPILOT_HOME", ".copilot");
const kimiHome = (): string => homeAt("KIMI_CODE_HOME", ".kimi-code");

/** Gemini CLI and Qwen Code take a switch for MCP servers, and a folder's own settings for hooks. */
async function stripGeminiKind(folder: string, settings: object): Promise<{ words: string[] }> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "settings.json"), JSON.stringify(settings));
  return { words: ["--allowed-mcp-server-names", "pfc-none", "--extensions", "none"] };
}

/** Turns off what Qwen Code asks a model in the background, since it reports none of those requests. */
async function configureQwen(dir: string): Promise<Env> {
  const path = join(dir, "qwen-defaults.json");
  const memory = { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false };
  await writeFile(path, JSON.stringify({ memory, ui: { enableFollowupSuggestions: false } }));
  return { QWEN_CODE_SYSTEM_DEFAULTS_PATH: path, QWEN_DISABLE_AUTO_TITLE: "1", QWEN_CODE_EMIT_TOOL_USE_SUMMARIES: "0" };
}

async function openCodeExtras(dir: string): Promise<Extras> {
  const Config = z.object({
    mcp: z.record(z.string(), z.unknown()).default({}),
    plugin: z.array(z.unknown()).default([]),
  });
  const { mcp, plugin } = await askCli("OPENCODE_DISABLE_MODELS_FETCH=1 opencode --pure debug config", dir, Config);
  return { servers: Object.keys(mcp), hooks: plugin.map(String) };
}

function openCodeConfig({ model, provider, rates, onlyReads, without }: AcpStart): string {
  const own = provider &&
    model && {
      model: `pfc/${model}`,
      small_model: `pfc/${model}`,
      provider: {
        pfc: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: provider.url, apiKey: provider.key },
          // OpenCode reports a cost only for a model whose size it knows.
          models: { [model]: { cost: rates, limit: { context: 200_000, output: 32_000 } } },
        },
      },
    };
  return JSON.stringify({
    model,
    ...own,
    autoupdate: false,
    mcp: Object.fromEntries(without.map((name) => [name, { enabled: false }])),
    // OpenCode's cost leaves out sub-agents and the request that names the session, so both are turned off.
    agent: { title: { disable: true } },
    permission: { task: "deny", question: "deny", ...(onlyReads && { bash: "deny", edit: "ask", webfetch: "deny" }) },
  });
}

export const ACP_AGENTS: AcpAgent[] = [
  {
    name: "opencode",
    install: "opencode-ai",
    login: "opencode auth login",
    keys: /^OPENCODE_|_API_KEY$/,
    pricedBy: "openai",
    reports: "dollars",
    homes: () => [
      { dir: join(homeAt("XDG_DATA_HOME", ".local/share"), "opencode") },
      { dir: join(homeAt("XDG_STATE_HOME", ".local/state"), "opencode") },
      { dir: join(homeAt("XDG_CONFIG_HOME", ".config"), "opencode"), fixed: [".gitignore", "./"] },
    ],
    extras: (_settings, dir) => openCodeExtras(dir),
    strip: async (cwd) => ({ words: ["--pure"], without: (await openCodeExtras(cwd)).servers }),
    start: (choice) => ({
      // OpenCode retries a provider by itself, and only its log shows that it is not idle meanwhile.
      argv: ["opencode", "acp", "--print-logs", "--log-level", "ERROR"],
      env: {
        OPENCODE_CONFIG_CONTENT: openCodeConfig(choice),
        OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS: `${choice.commandLimitMs}`,
        ...(choice.provider && { OPENCODE_DISABLE_MODELS_FETCH: "1" }),
      },
    }),
  },
  {
    name: "gemini",
    install: "@google/gemini-cli",
    login: "gemini",
    keys: /^GEMINI_|^GOOGLE_(API_KEY|APPLICATION_CREDENTIALS)$/,
    pricedBy: "google",
    reports: "prompt",
    thinksApart: true,
    // Gemini CLI kills a command after 300 seconds of silence, and a pipe can swallow pfc's heartbeat.
    waitLimit: 280,
    extras: async (_settings, dir) =>
      extrasIn([geminiHome(), join(dir, ".gemini")].map((one) => join(one, "settings.json"))),
    strip: (cwd) => stripGeminiKind(join(cwd, ".gemini"), { hooksConfig: { enabled: false } }),
    homes: () => [
      {
        dir: geminiHome(),
        fixed: ["settings.json", "GEMINI.md", "policies/", ...EXTRAS],
        swept: [".env"],
        apart: ["tmp"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: ["gemini", "--acp", ...flag("--model", model)],
      env: {
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        ...(provider && { GOOGLE_GEMINI_BASE_URL: provider.url, GEMINI_API_KEY: provider.key }),
      },
    }),
  },
  {
    name: "copilot",
    install: "@github/copilot",
    login: "copilot login",
    keys: /^COPILOT_|^(GH|GITHUB)_TOKEN$/,
    pricedBy: "openai",
    reports: "total",
    extras: async () => extrasIn(["mcp-config.json", "settings.json"].map((name) => join(copilotHome(), name))),
    strip: async (_cwd, dir) => ({
      words: ["--disable-builtin-mcps"],
      env: {
        COPILOT_HOME: await strippedHome(copilotHome(), join(dir, "home"), {
          ...{ "mcp-config.json": null, hooks: null, "installed-plugins": null, extensions: null },
          "settings.json": withoutHooks,
        }),
      },
    }),
    homes: () => [
      {
        dir: copilotHome(),
        fixed: [
          "settings.json",
          "mcp-config.json",
          "copilot-instructions.md",
          "hooks/",
          "installed-plugins/",
          ...EXTRAS,
        ],
        apart: ["session-state"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: ["copilot", "--acp"],
      env: {
        COPILOT_AUTO_UPDATE: "false",
        ...(model && { COPILOT_MODEL: model }),
        ...(provider && {
          COPILOT_PROVIDER_BASE_URL: provider.url,
          COPILOT_PROVIDER_API_KEY: provider.key,
          COPILOT_OFFLINE: "true",
        }),
      },
    }),
  },
  {
    name: "qwen",
    install: "@qwen-code/qwen-code",
    login: "qwen",
    keys: /^(QWEN|DASHSCOPE|BAILIAN)_/,
    pricedBy: "openai",
    reports: "request",
    waitLimit: 110,
    configure: configureQwen,
    extras: async (_settings, dir) =>
      extrasIn([qwenHome(), join(dir, ".qwen")].map((one) => join(one, "settings.json"))),
    strip: (cwd) => stripGeminiKind(join(cwd, ".qwen"), { disableAllHooks: true }),
    homes: () => [
      {
        dir: qwenHome(),
        fixed: ["settings.json", "QWEN.md", ...EXTRAS],
        swept: [".env"],
        apart: ["projects"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: [
        // Left to itself, Qwen Code asks a model whether to allow each command, and does not report those requests.
        ...["qwen", "--acp", "--approval-mode", "default"],
        ...flag("--auth-type", provider && "openai"),
        ...flag("--model", model),
      ],
      env: provider ? { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: provider.key, OPENAI_MODEL: model } : {},
    }),
  },
  {
    name: "kimi",
    install: "@moonshot-ai/kimi-code",
    login: "kimi login",
    keys: /^(KIMI|MOONSHOT)_/,
    pricedBy: "moonshotai",
    reports: "nothing",
    waitLimit: 50,
    extras: async () => extrasIn([join(kimiHome(), "mcp.json")]),
    strip: async (_cwd, dir) => ({
      env: {
        KIMI_CODE_HOME: await strippedHome(kimiHome(), join(dir, "home"), {
          ...{ "mcp.json": null, plugins: null },
          "config.toml": (text) => text.replace(/^\s*\[\[hooks\]\].*\n(?:(?!\s*\[).*\n?)*/gm, ""),
        }),
      },
    }),
    homes: () => [
      {
        dir: kimiHome(),
        fixed: ["config.toml", "mcp.json", "AGENTS.md", "plugins/", "skills/"],
        apart: ["sessions"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: ["kimi", "acp"],
      env: provider
        ? {
            KIMI_MODEL_BASE_URL: provider.url,
            KIMI_MODEL_API_KEY: provider.key,
            KIMI_MODEL_NAME: model,
            KIMI_MODEL_PROVIDER_TYPE: "openai",
          }
        : {},
    }),
  },
  {
    name: "acp",
    pricedBy: "openai",
    reports: "total",
    homes: ({ acp }, agent) =>
      Object.entries(acp).flatMap(([name, { home }]) =>
        !agent || agent.model === name ? home.map((path) => ({ dir: pathFrom(homedir(), path) })) : [],
      ),
    start: ({ own }) => ({ argv: own?.command ?? [], env: own?.env ?? {} }),
  },
];
