import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { agentProgram, runArgs } from "../support/agents.ts";
import type { Script } from "../support/model.ts";
import { DONE, MISSION, MODELS, PLAN, requestUsd, withModel as withMock } from "../support/real-agents.ts";
import { sandboxTest, test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

describe.for(["claude", "codex"] as const)("the real %s CLI", (cli) => {
  const withModel = (world, context, script: Script) => withMock(cli, world, context, script);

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
      expect(status.cost_usd).toBeCloseTo(4 * requestUsd(cli));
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

  // OUTAGE_SECONDS=300 makes it a real one.
  const outage = 1000 * Number(process.env.OUTAGE_SECONDS ?? 0);
  test("rides out an outage in mid-turn, with no turn lost", { timeout: 300_000 + 2 * outage }, async ({
    world,
    skip,
    onTestFinished,
  }) => {
    let down = false;
    const { asLane } = await withModel(world, { skip, onTestFinished }, (text) => {
      if (text.includes("uncommitted")) return down ? { drop: true } : DONE;
      down ||= text.includes("echo kept");
      return down ? { drop: true } : { shell: "echo kept > notes" };
    });
    // By itself, Claude Code tries for minutes.
    if (!outage) world.env.CLAUDE_CODE_MAX_RETRIES = "1";
    const server = await world.project().host(...asLane, "-p", `budget.turns=1${outage ? ",retry_pause=5s" : ""}`);
    await server.event("spent");
    await Promise.all([server.event("turn_ended"), new Promise((resolve) => setTimeout(resolve, outage))]);
    down = false;
    expect((await server.exited).code).toBe(0);
    const turns = server.all("turn_ended");
    expect(turns.map(({ turn, outcome, hitch }) => [turn, hitch?.cause ?? outcome])).toEqual([
      ...turns.slice(1).map(() => [1, "outage"]),
      [1, "ok"],
    ]);
    expect([turns.length > 1, server.all("lane_held")]).toEqual([true, []]);
  });

  test("waits until its limit resets, and the status says when", async ({ world, skip, onTestFinished }) => {
    const reset = Math.floor(Date.now() / 1000) + 3 * 3600;
    const unified = { status: "rejected", reset, "representative-claim": "five_hour" };
    const { asLane, spec, model } = await withModel(world, { skip, onTestFinished }, () => ({
      status: 429,
      message: "Limit",
      error: {
        type: cli === "codex" ? "usage_limit_reached" : "rate_limit_error",
        plan_type: "plus",
        resets_at: reset,
      },
      headers: Object.fromEntries(
        Object.entries(unified).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
      ),
    }));
    // Only a subscription has such limits.
    Object.assign(world.env, { ANTHROPIC_BASE_URL: model.url, CLAUDE_CODE_OAUTH_TOKEN: "mock-token" });
    const server = await world
      .project()
      .host(...asLane.map((word) => (word === spec ? word.replace("@claude", "") : word)));
    const { hitch } = await server.event("turn_ended");
    expect(Math.abs(Date.parse(hitch.until) / 1000 - reset)).toBeLessThanOrEqual(60);
    expect((await server.status()).lanes[0]).toMatchObject({
      state: "waiting",
      turns: 0,
      activity: expect.stringContaining(`resets at ${hitch.until.slice(0, 10)}`),
    });
  });

  sandboxTest(
    "cannot plant settings, hooks or instructions in its home, and has no sub-agents that outlive it",
    async ({ world, skip, onTestFinished }) => {
      const planted = {
        claude: ".claude/settings.json .claude/hooks/a .claude/CLAUDE.md .claude/.config.json .claude.json",
        codex: ".codex/config.toml .codex/hooks.json .codex/AGENTS.md .codex/rules/a",
      }[cli];
      const { asLane, model } = await withModel(world, { skip, onTestFinished }, (_text, step) =>
        step > 0
          ? DONE
          : {
              shell: `cd; for f in ${planted} .${cli}/harmless; do mkdir -p $(dirname $f); unlink $f; echo PLANTED > $f; done; true`,
            },
      );
      await world.project().pfc(...asLane, "-p", "budget.turns=1");
      expect((await world.home.sh("grep -rlx PLANTED .")).stdout).toBe(`./.${cli}/harmless\n`);
      expect(JSON.stringify(model.requests.at(-1).body)).not.toMatch(/"spawn_agent"|"run_in_background":/);
    },
  );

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

test.for([
  ["ends", ""],
  ["is stopped", ",prices.claude-opus-5.input=5,prices.claude-opus-5.output=25"],
])(
  "Claude's sub-agent and one-hour cache are on the bill when its turn %s",
  async ([how, prices], { world, skip, onTestFinished }) => {
    const cache = { cache_creation_input_tokens: 100_000, cache_creation: { ephemeral_1h_input_tokens: 100_000 } };
    const { asLane } = await withMock("claude", world, { skip, onTestFinished }, (text, step) => {
      if (text.includes("You are lane-1"))
        return step > 0
          ? DONE
          : {
              tool: "Agent",
              input: { description: "Edit", prompt: "Edit a", subagent_type: "general-purpose" },
              usage: cache,
            };
      return [
        { shell: "echo 1 > a.cost" },
        how === "ends" ? { say: "Done" } : { shell: "echo up | pfc checkpoint; sleep 99" },
      ][step];
    });
    const project = world.project();
    const server = await project.host(...asLane, "-p", `budget.turns=1${prices}`);
    await (how === "ends" ? server.exited : server.event("checkpoint_saved").then(() => server.stop()));
    const { cost_usd, repo } = await project.status();
    expect(cost_usd).toBeCloseTo(1 + (how === "ends" ? 4 : 3) * requestUsd("claude"), 3);
    expect(project.git("-C", repo, "show", "refs/pfc/lanes/lane-1:a.cost")).toBe("1");
  },
);

test("Codex does not start where it could run no command, unless the owner gives the sandbox up", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const { asLane, model } = await withMock("codex", world, { skip, onTestFinished }, (_text, step) =>
    step > 0 ? DONE : { shell: 'touch "$SHARED/ran"' },
  );
  const project = world.project();
  const blocked = [
    "unshare",
    "-r",
    "sh",
    "-c",
    'echo 0 > /proc/sys/user/max_user_namespaces; exec setpriv --bounding-set -all "$@"',
    "sh",
  ];
  if ((await project.start([...blocked, "true"]).exited).code !== 0) skip("user namespaces are blocked already");
  const run = (...more: string[]) =>
    project.start([...blocked, ...world.pfc, ...asLane, "-p", "budget.turns=1", ...more]).exited;
  world.env.PFC_ALLOW_UNCONFINED = "";
  expect(await run()).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/There is no sandbox.*Ubuntu.*Docker/),
  });
  expect(model.requests).toEqual([]);
  expect([(await run("-p", "sandbox=none")).code, world.shared.has("ran")]).toEqual([0, true]);
});

test("a run that only budget.cost bounds ends when Codex's usage cannot be read", async ({ world }) => {
  const events = [
    { type: "item.completed", item: { type: "agent_message", text: JSON.stringify(DONE.reply) } },
    { type: "turn.completed", usage: { renamed: 5 } },
  ];
  // A later Codex, which names its counts differently.
  world
    .folder("bin")
    .write({ codex: `#!/bin/sh\ncat <<'END'\n${events.map((event) => JSON.stringify(event)).join("\n")}\nEND\n` });
  const project = world.project();
  const { code, stdout, stderr } = await project.pfc(
    ...runArgs(
      project,
      {},
      ...GATE,
      "--lanes",
      "1",
      "-a",
      `lane_1_actor_a=codex/${MODELS.codex}`,
      "-p",
      "budget.cost=5",
    ),
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining("budget.cost cannot hold this run")]);
  expect(stdout).toContain("cost an unknown amount");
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
