import { describe, expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { ACP_AGENTS, DONE, MODELS, withModel } from "../support/real-agents.ts";
import { sandboxTest as test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

// Each real CLI with settings of the user's own: a login, MCP servers and hooks.

/** Gives the CLI an MCP server and a hook, which only note that they were started. */
function addExtras(cli: string, { shared, home }) {
  const [server, hook] = ["server", "hook"].map((what) => shared.path(what));
  for (const what of ["server", "hook"]) shared.write({ [what]: `#!/bin/sh\necho ${what} >> ${shared.dir}/started\n` });
  const mcpServers = { notes: { command: server, args: [] } };
  const hooks = (event: string) => ({ [event]: [{ hooks: [{ type: "command", command: hook }] }] });
  const files = {
    claude: { ".claude.json": { mcpServers }, ".claude/settings.json": { hooks: hooks("SessionStart") } },
    codex: { ".codex/config.toml": `[mcp_servers.notes]\ncommand = "${server}"\n` },
    opencode: { ".config/opencode/opencode.json": { mcp: { notes: { type: "local", command: [server] } } } },
    gemini: { ".gemini/settings.json": { mcpServers, hooks: hooks("BeforeModel") } },
    qwen: { ".qwen/settings.json": { mcpServers, hooks: hooks("UserPromptSubmit") } },
    copilot: {
      ".copilot/mcp-config.json": { mcpServers: { notes: { ...mcpServers.notes, type: "local", tools: ["*"] } } },
    },
    kimi: {
      ".kimi-code/mcp.json": { mcpServers },
      ".kimi-code/config.toml": `[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "${hook}"\n`,
    },
  };
  for (const [name, value] of Object.entries(files[cli]))
    home.write({ [name]: typeof value === "string" ? value : JSON.stringify(value) });
}

describe.for(["claude", "codex", ...ACP_AGENTS])("%s", (cli) => {
  test("runs the named model, outwaits its shell's limit, and starts the user's additions in a turn but not in a review", async ({
    world,
    skip,
    onTestFinished,
  }) => {
    addExtras(cli, world);
    // Limits that are shorter than the evaluation stand in for the CLIs' own minutes.
    const capped = ["gemini", "qwen", "kimi"].includes(cli);
    Object.assign(
      world.env,
      { BASH_DEFAULT_TIMEOUT_MS: "2000", OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS: "2000" },
      capped && { PFC_WAIT_LIMIT: "1" },
    );
    const { start, spec, model } = await withModel(cli, world, { skip, onTestFinished }, (text, step) => {
      if (text.includes("You are the reviewer")) return { reply: { verdict: "pass", reason: "" } };
      if (!text.includes("lane's turn 1")) return { say: "A title" };
      if (step === 0) return { shell: "echo 40 > a.cost && git commit -qam Lower" };
      return !/score\W+240/.test(text) && step < (capped ? 30 : 2) ? { shell: "pfc evaluate" } : DONE;
    });
    const bench = "#!/bin/sh\n[ $(cat a.cost) = 100 ] || sleep 1.5\necho $(($(cat a.cost) + 200))\n";
    const project = world.project({ "bench.sh": bench });
    const scripted = `cmd/${agentProgram(world, { turn: 'cp "$SHARED/started" "$SHARED/in-turn"; : > "$SHARED/started"; submit() { git push -q -o ready origin HEAD:lane-1/a; }; submit; decided' })}`;
    const roles = [`lane_1_actor_a=${spec}`, `reviewer=${spec}`, scripted].flatMap((agent) => ["-a", agent]);
    const { json, stderr } = await project.pfc(...start, ...roles, "-p", "budget.turns=2", "--json");
    expect(json.merges, stderr).toMatchObject([
      { checks: expect.arrayContaining([{ name: "review", outcome: "passed" }]) },
    ]);
    expect(JSON.stringify(model.requests.map(({ body }) => body))).toMatch(/score\W+240/);
    expect(await project.events("evaluation_cancelled")).toEqual([]);
    expect([world.shared.read("in-turn"), world.shared.read("started")]).toEqual([
      expect.stringContaining("server"),
      "",
    ]);
    const models = model.requests.map(({ path, body }) => body.model ?? /models\/(.*):/.exec(path)[1]);
    expect([...new Set(models)]).toEqual([MODELS[cli]]);
  });
});

test("doctor lists the MCP servers and hooks that every turn will start", async ({ world, skip, onTestFinished }) => {
  addExtras("claude", world);
  const { spec, provider } = await withModel("claude", world, { skip, onTestFinished }, () => DONE);
  const { stdout } = await world.project().pfc("doctor", "-a", spec, ...provider);
  expect(stdout).toContain("Every turn will start the MCP server notes, the hook SessionStart");
});

test.skipIf(!ACP_AGENTS.includes("opencode"))(
  "OpenCode does not get to replace a model that it lacks",
  async ({ world, skip, onTestFinished }) => {
    await withModel("opencode", world, { skip, onTestFinished }, () => DONE);
    const { code, stderr } = await world
      .project()
      .pfc("run", "task", ...GATE, "-a", "opencode/nobody/nothing", "-p", "budget.turns=1");
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/uses the model opencode\/\S+ in place of nobody\/nothing/),
    ]);
  },
);

test.skipIf(!ACP_AGENTS.includes("kimi"))(
  "Kimi runs the named model of the user's own settings",
  async ({ world, skip, onTestFinished }) => {
    const { model } = await withModel("kimi", world, { skip, onTestFinished }, () => DONE);
    const entry = (name: string) =>
      `[models.${name}]\nprovider = "own"\nmodel = "${name}-1"\nmax_context_size = 200000\n`;
    world.home.write({
      ".kimi-code/config.toml": `default_model = "dear"\n[providers.own]\ntype = "openai"\nbase_url = "${model.url}/v1"\napi_key = "key"\n${entry("dear")}${entry("cheap")}`,
    });
    await world
      .project()
      .pfc(
        "run",
        "task",
        ...GATE,
        "--lanes",
        "1",
        "-a",
        "kimi/cheap",
        "-a",
        `orchestrator=cmd/${agentProgram(world)}`,
        ...world.flags,
        "-p",
        "budget.turns=1",
      );
    expect([...new Set(model.requests.map(({ body }) => body.model))]).toEqual(["cheap-1"]);
  },
);

test("a provider that is out of credits holds its agent, and the lane goes on with its other actor", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const message = "Your workspace is out of credits. Add credits to continue.";
  const { start, spec } = await withModel("codex", world, { skip, onTestFinished }, () => ({ status: 400, message }));
  const project = world.project();
  const { json } = await project.pfc(
    ...start,
    "-a",
    `lane_1_actor_a=${spec}`,
    "-a",
    `cmd/${agentProgram(world, { turn: "improve; decided" })}`,
    "-p",
    "budget.turns=3",
    "--json",
  );
  expect((await project.events("turn_ended")).map(({ outcome }) => outcome)).toEqual([
    "rate_limited",
    "ok",
    "ok",
    "ok",
  ]);
  expect([json.best, json.attention]).toEqual([
    270,
    [expect.objectContaining({ code: "provider_spent", text: expect.stringContaining(message) })],
  ]);
});
