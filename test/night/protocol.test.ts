import { expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

/** An agent on the protocol that does what the real ones cannot be made to. `onPrompt` is JavaScript. */
function scripted(world, onPrompt: string, onStart = "") {
  const program = `const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
const reply = (text) => require("fs").writeFileSync(process.env.PFC_REPLY, text);
const DONE = JSON.stringify({ status: "progress", summary: "key " + process.env.My_Key?.length });
let prompts = 0, open;
require("child_process").spawn("sleep", ["999"], { detached: true, stdio: "ignore" });
${onStart}
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const end = () => send({ id, result: { stopReason: "end_turn" } });
  if (method === "initialize") send({ id, result: { protocolVersion: 1 } });
  if (method === "session/new") send({ id, result: { sessionId: "s" } });
    if (method === "session/prompt") { prompts++; open = id; ${onPrompt} }
  // As Qwen does when a request to its model is cancelled.
  if (method === "session/cancel") send({ id: open, error: { code: -32603, message: "Request was aborted." } });
});`;
  const path = world.folder().write({ "agent.cjs": program }).path("agent.cjs");
  const agents = ["-a", "acp/Mine", "-a", `orchestrator=cmd/${agentProgram(world)}`];
  return [
    "run",
    "x",
    ...GATE,
    "--lanes",
    "1",
    ...agents,
    ...world.flags,
    "-p",
    `acp.Mine.command=node "${path}",acp.Mine.env.My_Key=very-secret`,
  ];
}

test.for([
  [
    "prints junk",
    "",
    "for (let n = 0; n < 2000; n++) console.log('Welcome!'); setInterval(() => {}, 99); return;",
    /no messages of the protocol.*Welcome!/,
  ],
  [
    "dies in mid-message",
    `process.stdout.write('{"jsonrpc":"2.0","res', () => process.exit(3));`,
    "",
    /exited with status 3. It broke off in mid-message/,
  ],
  ["never greets", "", "setInterval(() => {}, 99); return;", /never answered|idle_timeout/],
  ["never answers", "", "", /idle_timeout/],
  [
    "asks for a login",
    `send({ id, error: { code: -32000, message: "Sign in first" } })`,
    "",
    /could not log in: Sign in first/,
  ],
  ["gives no reply", "end()", "", /after one reminder, there is no reply/],
] as const)(
  "an agent that %s gets a clear cause, and leaves no process",
  async ([, onPrompt, onStart, cause], { world }) => {
    const { stderr } = await world
      .project()
      .pfc(...scripted(world, onPrompt, onStart), "-p", "budget.turns=1,idle_timeout=3s,sandbox=none");
    expect([stderr, world.processes()]).toEqual([expect.stringMatching(cause), []]);
  },
);

test("a banner does no harm, a bad reply gets one reminder, dollars are metered, and its variables stay secret", async ({
  world,
}) => {
  const prompt = `update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount: prompts, currency: "USD" } });
    reply(params.prompt[0].text.includes("does not fit its schema") ? DONE : "{}"); end()`;
  const project = world.project({ "bench.sh": benchAfter('test -z "$My_Key" || exit 1') });
  world.env.My_Key = "the user's";
  const { json } = await project.pfc(
    ...scripted(world, prompt, "console.log('Welcome!');"),
    "-p",
    "budget.cost=2",
    "--json",
  );
  expect(json).toMatchObject({ cost_usd: 2, cost_unknown: [], lanes: [{ turns: 1, last_report: "key 11" }] });
  expect(JSON.stringify(await project.events())).not.toContain("very-secret");
});

test("an agent that answers a cancel with an error still gets the owner's message, and keeps its turn", async ({
  world,
}) => {
  const prompt = `if (prompts === 1) require("child_process").execSync("echo up | pfc checkpoint");
    else if (params.prompt[0].text.includes("mind the cache")) { reply(DONE); end(); }`;
  const server = await world.project().host(...scripted(world, prompt), "-p", "budget.turns=1");
  await server.event("checkpoint_saved");
  await expect.poll(() => world.processes().some(({ command }) => command.endsWith(" checkpoint"))).toBe(false);
  await server.api("/steer", { text: "mind the cache" });
  expect(await server.event("turn_ended")).toMatchObject({ outcome: "ok" });
});

test("a cost in another currency is unknown, and an agent that reports nothing needs another budget", async ({
  world,
}) => {
  const prompt = `update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount: 5, currency: "CNY" } }); reply(DONE); end()`;
  const project = world.project();
  const { code, json } = await project.pfc(...scripted(world, prompt), "-p", "budget.cost=9", "--json");
  expect([code, json.agents.find(({ agent }) => agent === "acp/Mine")]).toEqual([
    1,
    expect.objectContaining({ turns: 1, cost_usd: null }),
  ]);
  expect(await project.pfc("run", "y", ...GATE, "-a", "kimi/default", "-p", "budget.cost=9")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("budget.duration"),
  });
  expect((await project.pfc("doctor", "-a", "opencode/default")).stdout).toMatch(
    /npm install -g opencode-ai[\s\S]*No budget is set, so a run ends after 2h or \$20/,
  );
});
