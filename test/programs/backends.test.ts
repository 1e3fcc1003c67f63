import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { type Script, startModel, TOKENS } from "../support/model.ts";
import { AGENT_CLIS, need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const MODELS = { claude: "claude-opus-5", codex: "gpt-5.6-sol" };
// List prices per million tokens, times the mock's tokens.
const REQUEST_USD = {
  claude: (5 * TOKENS.input + 25 * TOKENS.output) / 1e6,
  codex: (4 * TOKENS.input + 20 * TOKENS.output) / 1e6,
};
const MISSION = { title: "Lower a", objective: "Edit a.cost", success_criteria: ["It merges"] };
const PLAN = { lanes: [{ lane: "lane-1", mission: MISSION }], evaluator: undefined };
const DONE = { reply: { status: "progress", summary: "a is cheaper" } };

describe.for(["claude", "codex"] as const)("the real %s CLI", (cli) => {
  /** Arguments for a run whose agent is the CLI, with the mock as its provider. */
  async function withModel(world, context, script: Script) {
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
    const provider = `providers.mock.base_url=${model.url}${cli === "codex" ? "/v1" : ""},providers.mock.api_key_env=MOCK_KEY`;
    const spec = `${cli}@mock/${MODELS[cli]}:high`;
    const start = ["run", "lower the cost", ...GATE, "--lanes", "1", "-p", provider, ...world.flags];
    return { model, spec, start, asLane: [...start, "-a", spec, "-a", `orchestrator=cmd/${agentProgram(world)}`] };
  }

  test.for(["auto", "none"])(
    "plans, edits, commits, measures, pushes and is merged (sandbox %s)",
    async (sandbox, { world, skip, onTestFinished }) => {
      const steps = [
        { shell: "echo 40 > a.cost && git commit -qam 'Lower a' && pfc evaluate" },
        { shell: "git push -o ready origin HEAD:lane-1/a; echo $PFC_TOKEN" },
        DONE,
      ];
      const { model, spec, start } = await withModel(world, { skip, onTestFinished }, (text, step) =>
        text.includes("You are the orchestrator") ? { reply: PLAN } : steps[step],
      );
      const project = world.project();
      const { code, stderr } = await project.pfc(...start, "-a", spec, "-p", `budget.turns=1,sandbox=${sandbox}`);
      expect(code, stderr).toBe(0);
      const status = await project.status();
      const transcript = readFileSync(`${status.dir}/logs/lane-1.1.log`, "utf8");
      expect(transcript).toMatch(/"score":240[\s\S]*\[token\]/);
      expect(status).toMatchObject({ main: { score: 240 }, prs: [{ state: "merged" }] });
      expect(status.cost_usd).toBeCloseTo(4 * REQUEST_USD[cli]);
      expect((await project.events("turn_ended"))[0].report).toEqual(DONE.reply);
      const { headers, body } = model.requests.at(-1);
      expect(JSON.stringify(headers)).toContain("mock-key");
      expect([body.model, (body.output_config ?? body.reasoning).effort]).toEqual([MODELS[cli], "high"]);
    },
  );

  test("is cut off when one turn spends past the budget, and that spending counts", async ({
    world,
    skip,
    onTestFinished,
  }) => {
    const { model, asLane } = await withModel(world, { skip, onTestFinished }, (_text, step) =>
      step < 2 ? { shell: "true" } : { stall: true },
    );
    const project = world.project();
    const prices = `prices.${MODELS[cli]}.input=100,prices.${MODELS[cli]}.output=0`;
    expect((await project.pfc(...asLane, "-p", `budget.cost=1.5,${prices}`)).code).toBe(0);
    expect(await project.events("turn_ended")).toMatchObject([{ outcome: "interrupted" }]);
    expect((await project.status()).cost_usd).toBeCloseTo(2);
    expect(model.requests.length).toBeLessThanOrEqual(3);
    expect(world.processes()).toEqual([]);
  });

  test("waits out a rate limit, which is no failure and no turn", async ({ world, skip, onTestFinished }) => {
    let limited = true;
    const { asLane } = await withModel(world, { skip, onTestFinished }, () =>
      limited ? { status: 429, message: "Slow down" } : DONE,
    );
    const server = await world.project().host(...asLane, "-p", "budget.turns=1");
    await server.event("turn_ended", { outcome: "rate_limited" });
    limited = false;
    expect((await server.event("turn_ended", { outcome: "ok" })).role).toBe("lane_1_actor_a");
  });

  test("ends the start when it is not logged in, or its key is refused", async ({ world, skip, onTestFinished }) => {
    const { spec, start } = await withModel(world, { skip, onTestFinished }, () => ({
      status: 401,
      message: "Bad key",
    }));
    const project = world.project();
    expect(await project.pfc(...start, "-a", `${cli}/${MODELS[cli]}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${cli} is not logged in`),
    });
    expect(await project.pfc(...start, "-a", spec)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/pfc: \S+ could not log in.*401/),
    });
    expect(await project.events("session_started")).toHaveLength(1);
  });

  test("hears the owner in mid-turn", async ({ world, skip, onTestFinished }) => {
    const wait = `echo up | pfc checkpoint; until [ -s "$PFC_INBOX" ]; do sleep 0.05; done${cli === "codex" ? "; pfc pr list" : ""}`;
    const { asLane } = await withModel(world, { skip, onTestFinished }, (text, step) =>
      step === 0
        ? { shell: wait }
        : { reply: { status: "progress", summary: text.includes("mind the cache") ? "heard" : "deaf" } },
    );
    const server = await world.project().host(...asLane, "-p", "budget.turns=1");
    await server.event("checkpoint_saved");
    await server.api("/steer", { text: "mind the cache" });
    expect((await server.event("turn_ended")).report.summary).toBe("heard");
  });

  test("audits a lane", async ({ world, skip, onTestFinished }) => {
    const answer = {
      audit_id: "audit-1",
      revision: 1,
      lanes: [
        { lane: "lane-1", reason: "A dead end", verdict: "redirect", replacement: { ...MISSION, title: "Try b" } },
      ],
    };
    const { spec, start } = await withModel(world, { skip, onTestFinished }, (text) => ({
      reply: text.includes("You are the coordinator") ? answer : PLAN,
    }));
    const project = world.project();
    const lane = agentProgram(world, { turn: "report no_result nothing" });
    await project.pfc(
      ...start,
      "-f",
      "mission",
      "-a",
      `coordinator=${spec}`,
      "-a",
      `cmd/${lane}`,
      "-p",
      "budget.turns=1",
    );
    expect((await project.status()).lanes[0].mission).toBe("Try b");
  });
});

test("a CLI that sends its result and never exits ends its turn, and a rate limit dressed as success is waited out", async ({
  world,
}) => {
  const result = (fields) => JSON.stringify({ type: "result", subtype: "success", is_error: false, ...fields });
  // The real CLI cannot be made to do either on demand.
  const script = `#!/bin/sh
    [ "$1" = auth ] && exit 0
    [ -e "$SHARED/again" ] || { touch "$SHARED/again"; echo '${result({ is_error: true, result: "API Error: Rate limit reached" })}'; exit 0; }
    echo '${result({ structured_output: DONE.reply, total_cost_usd: 0.25 })}'; sleep 9999`;
  world.folder("bin").write({ claude: script });
  const project = world.project();
  await project.pfc(
    "run",
    "x",
    ...GATE,
    "--lanes",
    "1",
    "-a",
    "claude/opus",
    "-a",
    `orchestrator=cmd/${agentProgram(world)}`,
    ...world.flags,
    "-p",
    "budget.turns=1",
  );
  expect((await project.events("turn_ended")).map(({ outcome }) => outcome)).toEqual(["rate_limited", "ok"]);
  expect((await project.status()).cost_usd).toBe(0.25);
  expect(world.processes()).toEqual([]);
});
