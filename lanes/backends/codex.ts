import { statSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { onlyReads } from "../../run/team/replies.ts";
import { clip } from "../../text/words.ts";
import { replySchema, strictSchema } from "../reply-schema.ts";
import { type Answer, type Backend, eventsOf, type Invocation } from "./backend.ts";
import { CodexMeter, codexHome, Usage } from "./codex-meter.ts";
import { codexSandbox } from "./codex-sandbox.ts";
import { answerForError, wrongModel } from "./errors.ts";
import { askCli, extrasIn } from "./extras.ts";
import type { Login } from "./login.ts";
import { requireCli } from "./login.ts";

const words = z.string().optional();
const Item = z.object({
  type: z.string(),
  text: words,
  message: words,
  command: words,
  aggregated_output: words,
  changes: z.unknown().optional(),
});
const Event = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
  z.object({ type: z.enum(["item.started", "item.completed"]), item: Item }),
  // Only a warning: the turn goes on.
  z.object({ type: z.literal("error"), message: z.string() }),
  z.object({ type: z.literal("turn.completed"), usage: Usage }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) }),
]);

const METER_EVERY_MS = 1000;

function configFlags(values: Record<string, string | boolean | undefined>): string[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : ["-c", `${key}=${JSON.stringify(value)}`],
  );
}

function transcribe(
  started: boolean,
  { type, text, message, command, aggregated_output, changes }: z.infer<typeof Item>,
): string {
  if (started) return command ? `> ${clip(command, 4000)}\n` : "";
  return `${text ?? message ?? clip(aggregated_output ?? `> ${type} ${JSON.stringify(changes) ?? ""}`, 4000)}\n`;
}

async function mcpServers(dir: string): Promise<string[]> {
  const listed = await askCli(
    "codex --disable plugins mcp list --json",
    dir,
    z.array(z.object({ name: z.string(), enabled: z.boolean() })),
  );
  return listed.flatMap(({ name, enabled }) => (enabled ? [name] : []));
}

function hasConfig(): boolean {
  return Boolean(statSync(join(codexHome(), "config.toml"), { throwIfNoEntry: false })?.size);
}

async function withoutExtras(dir: string): Promise<string[]> {
  const off = ["features.hooks", "features.plugins", "features.apps"];

  const listed = hasConfig() ? await mcpServers(dir) : [];
  return [
    ...[...off, ...listed.map((name) => `mcp_servers.${name}.enabled`)].map((key) => `${key}=false`),
    "notify=[]",
  ].flatMap((setting) => ["-c", setting]);
}

const LOGIN: Login = {
  install: "@openai/codex",
  status: "codex login status",
  login: "codex login",
  key: "CODEX_API_KEY",
};

export const codex: Backend = {
  name: "codex",
  efforts: ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"],
  homes: () => [
    {
      dir: codexHome(),
      fixed: [
        "config.toml",
        "hooks.json",
        "AGENTS.md",
        "AGENTS.override.md",
        ".env",
        "rules/",
        "prompts/",
        "skills/",
        "plugins/",
        "agents/",
        "memories/",
      ],
      // Shell snapshots hold other lanes' environments, and with them their tokens.
      apart: ["shell_snapshots"],
    },
  ],
  login: LOGIN.login,
  keys: /^(OPENAI|AZURE_OPENAI|CODEX)_/,
  pricedBy: "openai",
  extras: async (_settings, dir) => ({
    ...extrasIn([join(codexHome(), "hooks.json")]),
    servers: hasConfig() ? await mcpServers(dir) : [],
  }),

  // Codex's status knows nothing of a provider in its own config.
  check: (agent, settings, dir) => requireCli(agent, settings, dir, { ...LOGIN, unknowable: hasConfig() }),

  async invoke(context): Promise<Invocation> {
    const { agent, brief, settings } = context.order;
    const provider = settings.providers[agent.provider ?? ""];
    const schema = join(context.dir, "strict-schema.json");
    const { mode, writable } = await codexSandbox(context);
    await mkdir(codexHome(), { recursive: true });
    await writeFile(schema, JSON.stringify(strictSchema(replySchema(brief.purpose))));
    const config = configFlags({
      model_reasoning_effort: agent.effort,
      approval_policy: "never",
      // The agent's shell needs PFC_TOKEN.
      "shell_environment_policy.inherit": "all",
      "shell_environment_policy.ignore_default_excludes": true,
      // A login shell would reset PATH, and lose `pfc`.
      allow_login_shell: false,
      // Sub-agents keep sessions of their own, whose tokens the meter would miss.
      "agents.enabled": false,
      "sandbox_workspace_write.network_access": true,
      ...(provider && {
        model_provider: "pfc",
        "model_providers.pfc.name": agent.provider,
        "model_providers.pfc.base_url": provider.base_url,
        "model_providers.pfc.env_key": provider.api_key_env,
        "model_providers.pfc.wire_api": "responses",
      }),
    });
    return {
      argv: [
        "codex",
        "exec",
        "--json",
        "--skip-git-repo-check",
        "-m",
        agent.model,
        ...config,
        ...(onlyReads(brief.purpose) ? await withoutExtras(context.cwd) : []),
        ...["-s", mode, ...writable.flatMap((path) => ["--add-dir", path])],
        "--output-schema",
        schema,
        "-",
      ],
      env: {},
    };
  },

  async follow({ order: { agent }, channel, prompt, price, remarks }, child): Promise<Answer | undefined> {
    const meter = new CodexMeter((tokens) => price(agent.model, tokens));
    const account = (): void => {
      meter.catchUp();
      channel.spend(meter.total);
    };
    const timer = setInterval(account, METER_EVERY_MS);
    let [reply, commands, completed] = ["", 0, false];
    child.stdin.end(prompt);
    try {
      for await (const event of eventsOf(child.stdout, Event)) {
        if (event.type === "thread.started") meter.thread = event.thread_id;
        account();
        if (event.type === "turn.failed") return answerForError(event.error.message, { worked: commands > 0 });
        if (event.type === "turn.completed") {
          meter.note(event.usage);
          completed = true;
          return { outcome: "ok", reply };
        }
        if (event.type === "error") channel.log(`${event.message}\n`);
        if (!("item" in event)) continue;
        channel.log(transcribe(event.type === "item.started", event.item));
        const rerouted =
          event.item.type === "error" && /^model rerouted: \S+ -> (\S+)/.exec(event.item.message ?? "")?.[1];
        if (rerouted) return wrongModel(agent.model, rerouted);
        if (event.type === "item.started" && event.item.command) commands++;
        if (event.item.type === "agent_message") reply = event.item.text ?? "";
      }
      return undefined;
    } finally {
      clearInterval(timer);
      account();
      remarks.metering = meter.shortfall(commands, completed);
    }
  },
};
