import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import type { SessionOrder } from "../../api/orders.ts";
import type { Env } from "../../platform/git/git.ts";
import { onlyReads } from "../../run/team/replies.ts";
import { clip } from "../../text/words.ts";
import { replySchema } from "../reply-schema.ts";
import { type Answer, type Backend, eventsOf, type Invocation } from "./backend.ts";
import { ClaudeMeter, ClaudeUsage, ModelUsage } from "./claude-meter.ts";
import type { ErrorFacts } from "./errors.ts";
import { answerForError, wrongModel } from "./errors.ts";
import { extrasIn } from "./extras.ts";
import type { Home } from "./home.ts";
import { homeAt } from "./home.ts";
import type { Login } from "./login.ts";
import { requireCli } from "./login.ts";

const amount = z.number().nullish();

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  content: z.unknown().optional(),
});
const Message = z.object({ id: z.string(), model: z.string(), usage: ClaudeUsage, content: z.array(Block) });
const Result = z.object({
  type: z.literal("result"),
  subtype: z.string(),
  is_error: z.boolean(),
  api_error_status: amount,
  result: z.string().optional(),
  errors: z.array(z.string()).optional(),
  structured_output: z.unknown().optional(),
  total_cost_usd: amount,
  modelUsage: ModelUsage.optional(),
});
const Event = z.discriminatedUnion("type", [
  Result,
  z.object({ type: z.literal("assistant"), message: Message, parent_tool_use_id: z.string().nullish() }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: amount }),
  }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({
      response: z.object({ session: z.object({ total_cost_usd: amount, model_usage: ModelUsage }) }),
    }),
  }),
  z.object({ type: z.literal("user"), message: z.object({ content: z.array(Block) }) }),
  z.object({
    type: z.literal("stream_event"),
    parent_tool_use_id: z.string().nullish(),
    event: z.object({ message: Message.optional(), usage: ClaudeUsage.optional() }),
  }),
]);

const WORK_TOOLS = "Bash,Edit,Write,Read,NotebookEdit,WebFetch,WebSearch,Task,Monitor";
const READ_TOOLS = "Read,Grep,Glob";

const COUNT_EVERY_MS = 3000;

function transcribe({ type, text, name, input, content }: z.infer<typeof Block>): string {
  if (type === "text") return `${text}\n`;
  if (type === "tool_use") return `> ${name} ${clip(JSON.stringify(input) ?? "", 4000)}\n`;
  return type === "tool_result"
    ? `${clip(typeof content === "string" ? content : (JSON.stringify(content) ?? ""), 4000)}\n`
    : "";
}

function answerOf(result: z.infer<typeof Result>, facts: ErrorFacts): Answer {
  const said = result.result ?? result.errors?.join("; ") ?? result.subtype;
  if (result.subtype === "error_max_budget_usd") return { outcome: "interrupted", error: "it reached the cost budget" };
  // A rate limit comes as subtype "success", so only is_error tells.
  if (result.is_error) return answerForError(said, { ...facts, status: result.api_error_status });
  return { outcome: "ok", reply: JSON.stringify(result.structured_output) ?? said };
}

/**
 * Whether another model answered than the one named. This cannot be told for an alias such as `opus`, or for a
 * gateway's own name.
 */
function isOtherModel(named: string, used: string): boolean {
  return (
    [named, used].every((name) => name.startsWith("claude-")) &&
    !used.startsWith(named.replace(/\[.*\]$|-latest$|-0$/, ""))
  );
}

function providerEnv({ agent, settings }: SessionOrder): Env {
  const provider = settings.providers[agent.provider ?? ""];
  if (!provider) return {};
  const key = provider.api_key_env && {
    ANTHROPIC_API_KEY: undefined,
    ANTHROPIC_AUTH_TOKEN: undefined,
    CLAUDE_CODE_OAUTH_TOKEN: undefined,
    [provider.bearer ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY"]: process.env[provider.api_key_env],
  };
  return { ANTHROPIC_BASE_URL: provider.base_url, ...key };
}

function claudeHome(): Home {
  const { CLAUDE_CONFIG_DIR } = process.env;
  const folders = ["hooks/", "plugins/", "commands/", "agents/", "skills/", "rules/", "output-styles/"];
  return {
    dir: homeAt("CLAUDE_CONFIG_DIR", ".claude"),
    // .claude.json names MCP commands, so it must be read-only. In its usual place, outside this folder, it already is.
    fixed: [
      "settings.json",
      "settings.local.json",
      "CLAUDE.md",
      ...folders,
      ...(CLAUDE_CONFIG_DIR ? [".claude.json"] : []),
    ],
    swept: [".config.json"],
    apart: ["shell-snapshots", "session-env", "projects", "backups"],
  };
}

const LOGIN: Login = {
  install: "@anthropic-ai/claude-code",
  status: "claude auth status",
  login: "claude auth login",
  key: "ANTHROPIC_API_KEY",
};

export const claude: Backend = {
  name: "claude",
  efforts: ["low", "medium", "high", "xhigh", "max"],
  homes: () => [claudeHome()],
  loginFiles: () => [join(homedir(), ".claude.json")],
  login: LOGIN.login,
  windsDown: true,
  keys: /^(ANTHROPIC|CLAUDE)_|^AWS_BEARER_TOKEN_BEDROCK$/,
  pricedBy: "anthropic",
  extras: async (_settings, dir) =>
    extrasIn([
      join(process.env.CLAUDE_CONFIG_DIR ?? homedir(), ".claude.json"),
      join(claudeHome().dir, "settings.json"),
      ...[".mcp.json", ".claude/settings.json"].map((name) => join(dir, name)),
    ]),
  check: (agent, settings, dir) => requireCli(agent, settings, dir, LOGIN),

  async invoke({ order, environment, dir }): Promise<Invocation> {
    const { agent, brief, allowance_usd, settings, timeout_ms } = order;

    const tools = onlyReads(brief.purpose)
      ? ["--tools", READ_TOOLS, "--strict-mcp-config", "--settings", '{"disableAllHooks":true}']
      : ["--permission-mode", "acceptEdits", "--allowedTools", WORK_TOOLS];
    // The CLI's own cap counts at list prices, so it would be wrong beside the user's.
    const capped = allowance_usd !== undefined && !Object.hasOwn(settings.prices, agent.model);
    const argv = [
      ...["claude", "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
      ...["--include-partial-messages", "--no-session-persistence", "--model", agent.model],
      ...(agent.effort ? ["--effort", agent.effort] : []),
      ...(capped ? ["--max-budget-usd", Math.max(0.01, allowance_usd).toFixed(4)] : []),
      ...["--json-schema", JSON.stringify(replySchema(brief.purpose)), ...tools],
    ];
    // `pfc evaluate` can wait far longer than the Bash tool's usual two minutes.
    const limitMs = String(timeout_ms);
    const env = {
      ...providerEnv(order),
      CLAUDECODE: undefined,
      // The CLI ignores TMPDIR, and Seatbelt has no private /tmp to give it.
      ...(environment.sandbox === "seatbelt" && { CLAUDE_CODE_TMPDIR: dir }),
      DISABLE_AUTOUPDATER: "1",
      // A sub-agent in the background would be killed with the turn, before its edits are made.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      BASH_DEFAULT_TIMEOUT_MS: limitMs,
      BASH_MAX_TIMEOUT_MS: limitMs,
    };
    return { argv, env };
  },

  async follow({ order, channel, prompt, price, closing }, child): Promise<Answer | undefined> {
    const { agent, settings } = order;
    const send = (message: object): void => void child.stdin.write(`${JSON.stringify(message)}\n`);
    const say = (content: string): void => send({ type: "user", message: { role: "user", content } });
    const ask = (request: object): void => send({ type: "control_request", request_id: randomUUID(), request });
    const streaming = new Map<string | null | undefined, string>();
    const meter = new ClaudeMeter(price, agent.model, Object.hasOwn(settings.prices, agent.model));
    const facts: ErrorFacts = {};
    let counting = false;
    // A sub-agent's output is not streamed, so the CLI is asked for its own count.
    const countSoon = (): void => {
      if (counting) return;
      counting = true;
      setTimeout(() => {
        counting = false;
        ask({ subtype: "get_usage", skip_behaviors: true });
      }, COUNT_EVERY_MS).unref();
    };
    say(prompt);
    channel.onMessage(say);
    // An interrupted session still sends its result, with all that it has spent.
    closing.addEventListener("abort", () => ask({ subtype: "interrupt" }));
    for await (const event of eventsOf(child.stdout, Event)) {
      if (event.type === "result") meter.correct(event.total_cost_usd, event.modelUsage);
      else if (event.type === "control_response") {
        const { total_cost_usd, model_usage } = event.response.response.session;
        meter.correct(total_cost_usd, model_usage);
      } else if (event.type === "rate_limit_event") {
        const { status, resetsAt } = event.rate_limit_info;
        facts.resetsAt = status === "rejected" && resetsAt ? 1000 * resetsAt : undefined;
      } else if (event.type === "stream_event") {
        const { message, usage } = event.event;
        if (message) streaming.set(event.parent_tool_use_id, message.id);
        if (message ?? usage)
          meter.note(streaming.get(event.parent_tool_use_id) ?? "", message?.usage ?? usage ?? {}, message?.model);
      } else channel.log(event.message.content.map(transcribe).join(""));
      if (event.type === "assistant") {
        meter.note(event.message.id, event.message.usage, event.message.model);
        facts.worked ||= Boolean(event.message.usage.output_tokens);
        if (event.parent_tool_use_id) countSoon();
      }
      channel.spend(meter.total);
      if (event.type === "assistant" && !event.parent_tool_use_id && isOtherModel(agent.model, event.message.model))
        return wrongModel(agent.model, event.message.model);
      if (event.type === "result") return answerOf(event, facts);
    }
    return undefined;
  },
};
