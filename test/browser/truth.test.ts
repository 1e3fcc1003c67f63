import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { expectUsable, openEnded, openPage, signInLink } from "../support/browser.ts";
import { pauseAll } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { DONE, requestUsd, withModel } from "../support/real-agents.ts";
import { SOAKING } from "../support/soak.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const stateOf = (page, state: string) => page.locator("header").getByText(state, { exact: true }).waitFor();
const figure = (page, label: string) =>
  page.locator(".figures .card", { hasText: label }).locator("strong").innerText();

test("the page has the final figures of three last-turn wins, time after time, and follows each resume", {
  timeout: 600_000,
}, async ({ world, skip, onTestFinished }) => {
  const project = world.project({ "a.cost": "900\n" });
  const turn = "await go-$PFC_TURN; improve";
  let server = await project.host(...runArgs(project, { turn }, ...GATE, "-p", "budget.turns=1,repeats=1"));
  const { page, errors } = await openPage({ skip, onTestFinished }, signInLink(server));
  const rounds = SOAKING ? 20 : 2;
  for (let round = 1; round <= rounds; round++) {
    await stateOf(page, "running");
    world.shared.write({ [`go-${round}`]: "" });
    await page.getByText("The run has ended.").waitFor();
    expect(await figure(page, "Best")).toBe(`${1100 - 30 * round}`);
    await server.exited;
    if (round < rounds) server = await project.host("run", "--resume", "-p", `budget.turns=${round + 1}`);
  }
  await page.getByRole("link", { name: "Review", exact: true }).click();
  await page.locator("main > .notice", { hasText: /To see any page, run: pfc open --run \d+/ }).waitFor();
  expect(errors).toEqual([]);
});

test.for([
  ["a stop", [], "improve; decided; signal won; sleep 999"],
  ["a rounds run", ["-f", "rounds", "--rounds", "1"], "echo 90 > a.cost"],
  ["all lanes held", [], "improve; report blocked 'no GPU'"],
] as const)(
  "the figures are final after %s, on a lane's page too",
  async ([ending, flags, work], { world, skip, onTestFinished }) => {
    const project = world.project();
    const server = await project.host(
      ...runArgs(project, { turn: `await go; ${work}` }, ...GATE, "--lanes", "1", ...flags),
    );
    const { page } = await openPage({ skip, onTestFinished }, signInLink(server, "#/lanes/lane-1"));
    await page.getByText("No turn has ended.").waitFor();
    world.shared.write({ go: "" });
    if (ending === "a stop") await server.event("checkpoint_saved").then(() => server.stop());
    await server.exited;
    await page.getByText("Turn 1, actor a").waitFor();
    expect(await page.getByText("out of date").count()).toBe(0);
    await page.getByRole("link", { name: "Overview" }).click();
    expect(await figure(page, "Gain")).toBe("3.33% better");
  },
);

test("the owner's page outlives a kill, notices a suspended server, and says when its sign-in is over", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world);
  const link = signInLink(forge.server);
  const { page } = await openPage({ skip, onTestFinished }, link);
  await stateOf(page, "running");
  await forge.server.kill();
  await stateOf(page, "disconnected");
  await forge.project.host("serve", "--resume");
  await page.getByRole("button", { name: "Stop the run" }).waitFor();

  await pauseAll(world, () => page.getByText("The server is not answering").waitFor());
  await stateOf(page, "running");

  await forge.project.pfc("open", "--sign-out");
  await page.getByText("no longer signed in").waitFor();
  await page.goto(link);
  await page.getByRole("heading", { name: "Sign in to pfc" }).waitFor();
  await expectUsable(page, "sign-in");
});

test("pfc open on an ended run shows it live once it is resumed, and can stop it", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world);
  await forge.server.stop();
  const { page } = await openPage({ skip, onTestFinished }, await openEnded(forge.project));
  await stateOf(page, "ended");
  forge.server = await forge.project.host("serve", "--resume");
  await (await forge.lane()).propose({ "a.cost": "70\n" });
  await page.getByText("10% better").first().waitFor();
  await page.reload();
  await stateOf(page, "running");
  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Stop the run" }).click();
  await stateOf(page, "ended");
  expect((await forge.server.exited).code).toBe(0);
});

test("a double click acts once, a failed coordinator shows its cause, and a stopping run promises nothing", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const project = world.project();
  const script = {
    turn: '[ $N = 1 ] && sleep 999; report blocked "needs a GPU"',
    audit: "echo I give up; echo no quota >&2; exit 4",
  };
  const server = await project.host(
    ...runArgs(project, script, "-f", "mission", "--lanes", "2", "-p", "retry_pause=0.01s"),
  );
  await server.event("audit_abandoned");
  const { page } = await openPage({ skip, onTestFinished }, signInLink(server, "#/audits"));
  await page.getByText(/gave no valid answer.*exited with status 4/s).waitFor();
  await expectUsable(page, "audits");
  await page.getByRole("link", { name: "audit-1", exact: true }).click();
  await page.getByText("lanes.json").waitFor();
  await expectUsable(page, "audit");
  await page.getByRole("link", { name: "Transcript of audit-1.9" }).click();
  await page.getByText("I give up").waitFor();

  await page.goto(`${server.url}/#/lanes/lane-2`);
  await page.getByLabel("Note for lane-2").fill("look at b");
  await page.getByRole("button", { name: "Send note" }).dblclick();
  await page.getByText("will find the note").waitFor();
  await page.getByRole("button", { name: "Ask for an audit" }).dblclick({ delay: 100 });
  await server.event("audit_abandoned", {}, 2);
  await server.api("/stop", { now: false });
  await server.event("run_stopping");
  expect([server.all("steered").length, server.all("review_requested").length]).toEqual([1, 1]);

  await page.getByRole("button", { name: "Release" }).click();
  await page.getByText("The run is stopping, so lane-2 would get no turn.").waitFor();
  await page.getByRole("button", { name: "Ask for an audit" }).click();
  await page.getByText("The run is stopping, so no audit would start.").waitFor();
});

test("a lane's page has all of its turns, and an unknown lane's says so", async ({ world, skip, onTestFinished }) => {
  const project = world.project();
  await project.pfc(
    ...runArgs(project, { turn: "true" }, "-f", "chase", "--lanes", "1", "-p", "budget.turns=52,sandbox=none"),
  );
  const { page } = await openPage({ skip, onTestFinished }, `${await openEnded(project)}#/lanes/lane-1`);
  await page.getByText("Turn 3, actor a").waitFor();
  await page.getByRole("button", { name: "Next page" }).click();
  await page.getByText("Turn 1, actor a").waitFor();
  for (const name of ["lane-9", "1"]) {
    await page.evaluate(`location.hash = "#/lanes/${name}"`);
    await page.getByRole("heading", { name: `This run has no lane ${name}` }).waitFor();
  }
});

test.for(["claude", "codex"])(
  "the real %s's transcript and cost are shown",
  async (cli, { world, skip, onTestFinished }) => {
    const project = world.project();
    const { asLane } = await withModel(cli, world, { skip, onTestFinished }, (_text, step) =>
      step === 0 ? { shell: "echo forty-$((1 + 1))" } : DONE,
    );
    await project.pfc(...asLane, "-p", "budget.turns=1");
    const { page } = await openPage({ skip, onTestFinished }, await openEnded(project));
    expect(await figure(page, "Cost")).toBe(`$${(2 * requestUsd(cli)).toFixed(2)}`);
    await page.getByRole("link", { name: "lane-1", exact: true }).click();
    await page.getByRole("region", { name: "Transcript" }).getByText("forty-2").waitFor();
  },
);
