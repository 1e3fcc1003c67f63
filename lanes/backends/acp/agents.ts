import { homedir } from "node:os";
import { join } from "node:path";
import { pathFrom } from "../../../platform/files.ts";
import type { Settings } from "../../../settings/settings.ts";
import type { Backend, Invocation } from "../backend.ts";
import { homeAt } from "../home.ts";

// The agents that pfc knows on the Agent Client Protocol. To add one, add a row.

export interface AcpStart {
  /** Undefined leaves the choice to the agent. */
  model?: string;
  provider?: { url: string; key: string };
  /** US dollars per million tokens, if pfc knows them. */
  rates?: { input: number; output: number; cache_read: number; cache_write: number };
  onlyReads: boolean;
  /** The settings of `acp/NAME`. */
  own?: Settings["acp"][string];
}

export interface AcpAgent extends Pick<Backend, "name" | "keys" | "login" | "pricedBy" | "homes"> {
  /** Its npm package. `acp/NAME` has none. */
  install?: string;
  /** What it reports: dollars so far, or tokens for each request, for each prompt, or so far. */
  reports: "dollars" | "request" | "prompt" | "total" | "nothing";
  start(choice: AcpStart): Pick<Invocation, "argv" | "env">;
}

const flag = (name: string, value: string | undefined): string[] => (value ? [name, value] : []);
const EXTRAS = ["extensions/", "commands/", "skills/", "agents/"];

function openCodeConfig({ model, provider, rates, onlyReads }: AcpStart): string {
  const own = provider &&
    model && {
      model: `pfc/${model}`,
      small_model: `pfc/${model}`,
      provider: {
        pfc: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: provider.url, apiKey: provider.key },
          // It reports a cost only for a model whose size it knows.
          models: { [model]: { cost: rates, limit: { context: 200_000, output: 32_000 } } },
        },
      },
    };
  return JSON.stringify({
    model,
    ...own,
    autoupdate: false,
    // Its cost leaves out sub-agents, and the request that names the session.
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
    start: (choice) => ({
      // It retries a provider by itself, and only its log shows that it is not idle meanwhile.
      argv: ["opencode", "acp", "--print-logs", "--log-level", "ERROR"],
      env: {
        OPENCODE_CONFIG_CONTENT: openCodeConfig(choice),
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
    homes: () => [
      {
        dir: join(homeAt("GEMINI_CLI_HOME", ""), ".gemini"),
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
    homes: () => [
      {
        dir: homeAt("COPILOT_HOME", ".copilot"),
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
    homes: () => [
      {
        dir: homeAt("QWEN_HOME", ".qwen"),
        fixed: ["settings.json", "QWEN.md", ...EXTRAS],
        swept: [".env"],
        apart: ["projects"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: ["qwen", "--acp", ...flag("--auth-type", provider && "openai"), ...flag("--model", model)],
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
    homes: () => [
      {
        dir: homeAt("KIMI_CODE_HOME", ".kimi-code"),
        fixed: ["config.toml", "mcp.json", "AGENTS.md", "plugins/", "skills/"],
        apart: ["sessions"],
      },
    ],
    start: ({ model, provider }) => ({
      argv: ["kimi", ...flag("--model", provider ? undefined : model), "acp"],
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
