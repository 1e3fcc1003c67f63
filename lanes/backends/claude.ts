import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { SessionOrder } from "../../api/orders.ts";
import type { Env } from "../../platform/git/git.ts";
import { onlyReads } from "../../run/replies.ts";
import { clip } from "../../text/words.ts";
import type { Pricer } from "../prices.ts";
import { replySchema } from "../reply-schema.ts";
import { type Answer, type Backend, eventsOf, type Invocation, outcomeOfError } from "./backend.ts";
import type { Login } from "./login.ts";
import { requireCli } from "./login.ts";

const amount = z.number().nullish();
const Usage = z.object({
  input_tokens: amount,
  output_tokens: amount,
  cache_read_input_tokens: amount,
  cache_creation_input_tokens: amount,
});
type Usage = z.infer<typeof Usage>;

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  content: z.unknown().optional(),
});
const Message = z.object({ id: z.string(), model: z.string(), usage: Usage, content: z.array(Block) });
const Result = z.object({
  type: z.literal("result"),
  subtype: z.string(),
  is_error: z.boolean(),
  api_error_status: amount,
  result: z.string().optional(),
  errors: z.array(z.string()).optional(),
  structured_output: z.unknown().optional(),
  total_cost_usd: amount,
});
const Event = z.discriminatedUnion("type", [
  Result,
  z.object({ type: z.literal("assistant"), message: Message }),
  z.object({ type: z.literal("user"), message: z.object({ content: z.array(Block) }) }),
  z.object({
    type: z.literal("stream_event"),
    parent_tool_use_id: z.string().nullish(),
    event: z.object({ message: Message.optional(), usage: Usage.optional() }),
  }),
]);

const WORK_TOOLS = "Bash,Edit,Write,Read,NotebookEdit,WebFetch,WebSearch,Task";
const READ_TOOLS = "Read,Grep,Glob";

/** Prices each request as it streams, since a session that is killed never gives its total. */
class Meter {
  total = 0;
  private readonly requests = new Map<string, { model: string; usage: Usage; usd: number }>();

  constructor(
    private readonly price: Pricer,
    private readonly model: string,
  ) {}

  note(id: string, usage: Usage, model: string = this.requests.get(id)?.model ?? this.model): void {
    const known = this.requests.get(id);
    const most = (key: keyof Usage): number => Math.max(usage[key] ?? 0, known?.usage[key] ?? 0);
    const [fresh, output, cacheRead, cacheWrite] = [
      most("input_tokens"),
      most("output_tokens"),
      most("cache_read_input_tokens"),
      most("cache_creation_input_tokens"),
    ];
    const tokens = { input: fresh + cacheRead + cacheWrite, output, cacheRead, cacheWrite };
    const usd = this.price(model, tokens) ?? this.price(this.model, tokens) ?? 0;
    this.total += usd - (known?.usd ?? 0);
    this.requests.set(id, {
      model,
      usd,
      usage: {
        input_tokens: fresh,
        output_tokens: output,
        cache_read_input_tokens: cacheRead,
        cache_creation_input_tokens: cacheWrite,
      },
    });
  }
}

function transcribe({ type, text, name, input, content }: z.infer<typeof Block>): string {
  if (type === "text") return `${text}\n`;
  if (type === "tool_use") return `> ${name} ${clip(JSON.stringify(input) ?? "", 4000)}\n`;
  return type === "tool_result"
    ? `${clip(typeof content === "string" ? content : (JSON.stringify(content) ?? ""), 4000)}\n`
    : "";
}

function answerOf(result: z.infer<typeof Result>): Answer {
  const said = result.result ?? result.errors?.join("; ") ?? result.subtype;
  if (result.subtype === "error_max_budget_usd") return { outcome: "interrupted", error: "it reached the cost budget" };
  // A rate limit comes as subtype "success", so only is_error tells.
  if (result.is_error) return { outcome: outcomeOfError(said, result.api_error_status), error: said };
  return { outcome: "ok", reply: JSON.stringify(result.structured_output) ?? said };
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

function claudeHome(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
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
  homes: () => [claudeHome(), join(homedir(), ".claude.json")],
  keys: /^(ANTHROPIC|CLAUDE)_|^AWS_BEARER_TOKEN_BEDROCK$/,
  pricedBy: "anthropic",
  check: (agent, settings, dir) => requireCli(agent, settings, dir, LOGIN),

  async invoke({ order }): Promise<Invocation> {
    const { agent, brief, allowance_usd, settings, timeout_ms } = order;
    const home = claudeHome();
    // These hold other sessions' environments.
    const hidden = ["shell-snapshots", "session-env"].map((name) => join(home, name));
    for (const folder of hidden) await mkdir(folder, { recursive: true });
    const tools = onlyReads(brief.purpose)
      ? ["--tools", READ_TOOLS]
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
    const patience = String(timeout_ms);
    const env = {
      ...providerEnv(order),
      CLAUDECODE: undefined,
      DISABLE_AUTOUPDATER: "1",
      BASH_DEFAULT_TIMEOUT_MS: patience,
      BASH_MAX_TIMEOUT_MS: patience,
    };
    const mounts = {
      shared: claude.homes(),
      hidden,
      // These name programs that the user's own sessions would run later.
      readOnly: ["settings.json", "hooks", "plugins"].map((name) => join(home, name)),
    };
    return { argv, env, mounts };
  },

  async converse({ order, channel, prompt, price }, child): Promise<Answer | undefined> {
    const { agent, settings } = order;
    const say = (content: string): void =>
      void child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
    const streaming = new Map<string | null | undefined, string>();
    const meter = new Meter(price, agent.model);
    say(prompt);
    channel.onMessage(say);
    for await (const event of eventsOf(child.stdout, Event)) {
      if (event.type === "result") {
        channel.spend(Object.hasOwn(settings.prices, agent.model) ? meter.total : (event.total_cost_usd ?? 0));
        return answerOf(event);
      }
      if (event.type === "stream_event") {
        const { message, usage } = event.event;
        if (message) streaming.set(event.parent_tool_use_id, message.id);
        if (message ?? usage)
          meter.note(streaming.get(event.parent_tool_use_id) ?? "", message?.usage ?? usage ?? {}, message?.model);
      } else channel.log(event.message.content.map(transcribe).join(""));
      if (event.type === "assistant") meter.note(event.message.id, event.message.usage, event.message.model);
      channel.spend(meter.total);
    }
    return undefined;
  },
};
