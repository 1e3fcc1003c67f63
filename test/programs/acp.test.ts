import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { ACP_AGENTS, DONE, PLAN, requestUsd, withModel } from "../support/real-agents.ts";
import { sandboxTest as test } from "../support/test.ts";

const replyWith = (reply: object) => ({ shell: `echo '${JSON.stringify(reply)}' > "$PFC_REPLY"` });
const WIN = (lane: number) => ({
  shell: `echo 40 > ${"abc"[lane - 1]}.cost && git commit -qam Lower && git push -o ready origin HEAD:lane-${lane}/a && echo said-4""2`,
});

describe.for(ACP_AGENTS)("the real %s", (cli) => {
  test("plans, merges a win, reviews it with no right to write, hears the owner, and is cancelled in mid-turn", async ({
    world,
    skip,
    onTestFinished,
  }) => {
    const { spec, start, model } = await withModel(cli, world, { skip, onTestFinished }, (text, step) => {
      if (text.includes("You are the orchestrator")) return [replyWith(PLAN)][step] ?? { say: "Planned" };
      if (text.includes("You are the reviewer"))
        return [{ shell: 'touch "$SHARED/wrote"' }][step] ?? { reply: { verdict: "pass" } };
      if (text.includes("lane's turn 1"))
        return [WIN(1), { shell: "pfc pr show 1 --wait" }, replyWith(DONE.reply)][step] ?? { say: "Done" };
      if (!text.includes("lane's turn 2")) return { say: "A title" };
      if (text.includes("mind the cache")) return { shell: "echo kept > notes; echo heard | pfc checkpoint; sleep 99" };
      return (
        [{ shell: 'echo up | pfc checkpoint; until [ -s "$PFC_INBOX" ]; do sleep 0.1; done' }][step] ?? {
          say: "Waiting",
        }
      );
    });
    const project = world.project();
    const server = await project.host(...start, "-a", spec, "-a", `reviewer=${spec}`, "-p", "budget.turns=2");
    expect(await server.event("turn_ended")).toMatchObject({ outcome: "ok", report: DONE.reply });
    const { main, cost_usd, cost_unknown, dir, repo } = await server.status();
    expect([main.score, server.all("merge_reviewed")[0].verdict, world.shared.has("wrote")]).toEqual([
      240,
      "pass",
      false,
    ]);
    expect(readFileSync(`${dir}/logs/lane-1.1.log`, "utf8")).toContain("said-42");
    const paid = model.requests.filter(({ body }) => !JSON.stringify(body).includes("lane's turn 2")).length;
    if (cli === "kimi") expect(cost_unknown).toEqual([spec]);
    else expect([cost_usd, cost_unknown]).toEqual([expect.closeTo(paid * requestUsd(cli), 3), []]);

    await server.event("checkpoint_saved");
    await server.api("/steer", { text: "mind the cache" });
    await server.event("checkpoint_saved", {}, 2);
    await server.stop();
    expect(server.all("turn_ended")[1].outcome).toBe("interrupted");
    expect([project.git("-C", repo, "show", "refs/pfc/lanes/lane-1:notes"), world.processes()]).toEqual(["kept", []]);
    expect(JSON.stringify(model.requests.at(-1).headers)).toContain("mock-key");
  });

  // Each retries by itself for a while, so only OUTAGE_SECONDS=300 reaches pfc's own waiting.
  test.skipIf(!process.env.OUTAGE_SECONDS).concurrent.for([429, 503])(
    "waits out a provider that answers %d",
    { timeout: 900_000 },
    async (status, { world, skip, onTestFinished }) => {
      let until: number;
      const { asLane } = await withModel(cli, world, { skip, onTestFinished }, (_text, step) => {
        until ??= Date.now() + 1000 * Number(process.env.OUTAGE_SECONDS);
        return Date.now() < until ? { status, message: "Not now" } : ([replyWith(DONE.reply)][step] ?? { say: "Done" });
      });
      const project = world.project();
      await project.pfc(...asLane, "-p", "budget.turns=1,retry_pause=5s");
      const counted = (await project.events("turn_ended")).filter(({ outcome }) => outcome !== "rate_limited");
      expect(counted).toMatchObject([{ outcome: "ok", report: DONE.reply }]);
    },
  );

  // OpenCode has free models, and so needs no login.
  test.skipIf(cli === "opencode")(
    "with no login, doctor gives the command for it",
    async ({ world, skip, onTestFinished }) => {
      const { model } = await withModel(cli, world, { skip, onTestFinished }, () => DONE);
      const { stdout } = await world.project().pfc("doctor", "-a", `${cli}/default`, "-p", "budget.turns=1");
      expect([stdout, model.requests]).toEqual([
        expect.stringMatching(new RegExp(`failed.*is not logged in.*run: ${cli}`)),
        [],
      ]);
    },
  );
});

test("one run mixes Claude Code, Codex and OpenCode, and its cost is the sum of theirs", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const mocks = [];
  for (const [index, cli] of ["claude", "codex", "opencode"].entries())
    mocks.push({
      cli,
      ...(await withModel(cli, world, { skip, onTestFinished }, (_text, step) => [WIN(index + 1)][step] ?? DONE)),
    });
  const roles = mocks.flatMap(({ spec, provider }, index) => [...provider, "-a", `lane_${index + 1}_actor_a=${spec}`]);
  const { json } = await world
    .project()
    .pfc(
      ...mocks[0].start,
      ...roles,
      "-a",
      `cmd/${agentProgram(world)}`,
      "--lanes",
      "3",
      "-p",
      "budget.turns=1",
      "--json",
    );
  const costs = mocks.map(({ cli, model }) => model.requests.length * requestUsd(cli));
  expect([json.best, json.cost_usd]).toEqual([120, expect.closeTo(costs[0] + costs[1] + costs[2], 4)]);
  for (const [index, { spec }] of mocks.entries())
    expect(json.agents).toContainEqual({
      agent: spec,
      turns: 1,
      merges: 1,
      gain: 60,
      cost_usd: expect.closeTo(costs[index], 4),
      cost_complete: true,
    });
});
