import { agentProgram } from "./agents.ts";
import { type Script, startModel, TOKENS } from "./model.ts";
import { AGENT_CLIS, need } from "./programs.ts";
import { GATE } from "./world.ts";

export const MODELS = {
  claude: "claude-opus-5",
  codex: "gpt-5.6-sol",
  gemini: "gemini-2.5-pro",
  opencode: "gpt-5.6-sol",
  copilot: "gpt-5.6-sol",
  qwen: "gpt-5.6-sol",
  kimi: "gpt-5.6-sol",
};
// List prices per million tokens.
const PRICES = { "claude-opus-5": [5, 25], "gpt-5.6-sol": [4, 20], "gemini-2.5-pro": [1.25, 10] };

// The other two are run with ACP_AGENTS=copilot,kimi and PFC_AGENT_CLIS.
export const ACP_AGENTS = (process.env.ACP_AGENTS ?? "opencode,gemini,qwen").split(",");

export const MISSION = { title: "Lower a", objective: "Edit a.cost", success_criteria: ["It merges"] };
export const PLAN = { lanes: [{ lane: "lane-1", mission: MISSION }], evaluator: undefined };
export const DONE = { reply: { status: "progress", summary: "a is cheaper" } };

/** What one of the mock's answers costs. */
export function requestUsd(cli: string) {
  const [input, output] = PRICES[MODELS[cli]];
  return (input * TOKENS.input + output * TOKENS.output) / 1e6;
}

/** Arguments for a run whose agent is a real CLI, with the mock as its provider. */
export async function withModel(cli: string, world, context, script: Script) {
  need(context, cli);
  const model = await startModel(script);
  context.onTestFinished(() => model.close());
  Object.assign(world.env, {
    PATH: `${AGENT_CLIS}:${world.env.PATH}`,
    MOCK_KEY: "mock-key",
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  const url = model.url + (cli === "claude" || cli === "gemini" ? "" : "/v1");
  const provider = ["-p", `providers.${cli}.base_url=${url},providers.${cli}.api_key_env=MOCK_KEY`];
  const spec = `${cli}@${cli}/${MODELS[cli]}${cli === "claude" || cli === "codex" ? ":high" : ""}`;
  const start = ["run", "lower the cost", ...GATE, "--lanes", "1", ...provider, ...world.flags];
  return {
    model,
    spec,
    provider,
    start,
    asLane: [...start, "-a", spec, "-a", `orchestrator=cmd/${agentProgram(world)}`],
  };
}
