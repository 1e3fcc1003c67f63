import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { expectUsable, openPage, signInLink } from "../support/browser.ts";
import { Forge } from "../support/forge.ts";
import { withModel } from "../support/real-agents.ts";
import { sandboxTest, test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const inView = (locator) =>
  locator.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });

test("an owner on a phone sees a held lane first, steers, asks for an audit, and is told when the server dies", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const turn = `echo "words of turn $PFC_TURN"; [ $N = 1 ] || exit 1; [ $PFC_TURN != 1 ] || { await go; improve; decided; exit; }; await never`;
  const project = world.project();
  let server = await project.host(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "2", "-f", "mission", "-p", "budget.duration=1h"),
  );
  await server.event("lane_held");
  const { page, errors } = await openPage({ skip, onTestFinished }, signInLink(server));
  await page.setViewportSize({ width: 390, height: 700 });
  const needs = page.getByRole("region", { name: "What needs you" });
  await needs.getByText("lane-2 is held").waitFor();
  expect([await inView(needs), await page.title()]).toEqual([true, expect.stringMatching(/^\(1\) needs you/)]);
  await expectUsable(page, "needs");

  // The transcript and Control both stay put while a turn ends and main moves.
  const reader = await page.context().browser().newPage();
  await reader.goto(signInLink(server, "#/lanes/lane-1"));
  await reader.getByText("words of turn 1").waitFor();
  const send = page.getByRole("button", { name: "Send note" });
  const place = await send.boundingBox();
  world.shared.write({ go: "" });
  await reader.getByRole("link", { name: "The turn under way" }).waitFor();
  await page.getByText("3.33% better").first().waitFor();
  expect([await reader.getByText("words of turn 1").count(), await send.boundingBox()]).toEqual([1, place]);

  const said = page.getByRole("region", { name: "Control" }).locator("output");
  for (const [lifetime, answer] of [
    ["For one turn", "in its next prompt"],
    ["As a standing rule", "as rule 1"],
  ]) {
    await page.getByLabel("Note for every lane").fill(lifetime);
    await page.getByLabel("How long the note holds").selectOption({ label: lifetime });
    await send.click();
    await said.getByText(answer).waitFor();
  }
  expect((await server.status()).rules).toMatchObject([{ text: "As a standing rule" }]);
  await page.getByRole("button", { name: "Drop rule 1" }).click();
  await expect.poll(() => said.innerText()).toBe("");

  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Stop the run" }).click();
  await page.getByRole("button", { name: "Stop now" }).click();
  await server.exited;
  server = await project.host("run", "--resume");
  await page.goto(signInLink(server));
  await page.getByRole("button", { name: "Stop the run" }).waitFor();
  expect(await said.innerText()).toBe("");

  await page.getByRole("link", { name: "Audits" }).click();
  await page.getByRole("button", { name: "Ask for an audit of every lane" }).click();
  await server.event("review_requested");
  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("region", { name: "Recent events" }).scrollIntoViewIfNeeded();
  await server.kill();
  const notice = page.getByText(/carry on with: pfc run --resume/);
  await notice.waitFor();
  expect([await inView(notice), await page.locator(".tag.working").count(), errors]).toEqual([true, 0, []]);
  await expect.poll(() => page.title()).toMatch(/^disconnected/);
});

test("Back finds ticks, filters and the place again, and pull requests go by their true word and gain", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world, { "a.cost": "9800\n" });
  const ada = await forge.lane();
  const changes = [
    { "a.cost": "6800\n" },
    { "a.cost": "100\n" },
    { "b.cost": "0\n" },
    { "c.cost": "99\n" },
    { notes: "a tie" },
  ];
  for (const [at, files] of changes.entries()) await ada.fresh().propose(files, "-o", `title=Step ${at + 1}`);
  const { page } = await openPage({ skip, onTestFinished }, signInLink(forge.server, "#/review"));
  const command = page.locator("code.command");
  for (const pr of [3, 4]) await page.getByLabel(`Take ${pr}`).check();
  const link = page.getByRole("article", { name: "#4 Step 4" }).getByRole("link", { name: "Its receipt and log" });
  await link.scrollIntoViewIfNeeded();
  await link.click();
  await page.getByRole("region", { name: "Decision" }).waitFor();
  await page.goBack();
  await expect.poll(() => inView(link)).toBe(true);
  expect(await command.innerText()).toMatch(/--only 3,4$/);

  const third = page.getByRole("article", { name: "#3 Step 3" });
  await third.getByText("Revert…").click();
  await third.getByLabel("Why it must go").fill("unfair");
  await third.getByRole("button", { name: "Revert 3" }).click();
  await page.getByText("#3 is reverted, and main now scores 299").waitFor();
  await expect.poll(() => command.innerText()).toMatch(/--only 4$/);

  await page.getByRole("link", { name: "Pull requests" }).click();
  const rows = () => page.locator("tbody tr a").allInnerTexts();
  await page.getByLabel("Order").selectOption("gain");
  // #1 gained the larger amount, and #3 the larger share.
  await expect.poll(rows).toEqual([2, 3, 1, 4, 5].map((pr) => `#${pr} Step ${pr}`));
  for (const [word, pr] of [
    ["reverted", 3],
    ["tied", 5],
  ] as const) {
    await page.getByLabel("State").selectOption(word);
    await expect.poll(rows).toEqual([`#${pr} Step ${pr}`]);
    await page.locator("tbody tr a").click();
    await page.locator("h1 .tag", { hasText: word }).waitFor();
    await page.goBack();
    await expect.poll(() => page.getByLabel("State").inputValue()).toBe(word);
  }

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("button", { name: "Log scale", pressed: true }).click();
  const { marks, status } = await forge.server.api("/view");
  await forge.server.stop();
  await page.getByText("The run has ended").waitFor();
  const [drop, end] = [
    marks.find(({ pr }) => pr === 2),
    forge.server.all("run_ended")[0]?.elapsed_ms ?? status.elapsed_ms,
  ];
  const plot = page.locator(".u-over");
  const { width, height } = await plot.boundingBox();
  await plot.click({ position: { x: (width * drop.t) / (1.02 * end), y: 0.7 * height } });
  await expect.poll(() => page.url()).toContain(drop.page);
});

test("History finds a new entry, links to its pull request and has pages; a candidate's point leads there too", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  for (let at = 0; at < 32; at++)
    await fetch(`${forge.server.url}/api/v1/artifacts?about=tool${at}`, {
      method: "POST",
      body: `${at}`,
      headers: { authorization: `Bearer ${ada.token}` },
    });
  const { page } = await openPage({ skip, onTestFinished }, signInLink(forge.server, "#/history"));
  await page.getByRole("button", { name: "Next page" }).click();
  await page.getByText("31 to 33 of 33").waitFor();
  await page.getByLabel("Words").fill("vectorize");
  await page.getByRole("button", { name: "Search" }).click();
  await page.getByText("nothing like that").waitFor();
  ada.commit({ "a.cost": "200\n" });
  await ada.pfc("evaluate");
  await ada.propose({}, "-o", "title=Vectorize");
  await page.getByRole("button", { name: "Search" }).click();
  await page.getByRole("link", { name: "Vectorize" }).click();
  await page.getByRole("heading", { name: /#1 Vectorize/ }).waitFor();
  await page.goBack();
  expect(await page.getByLabel("Words").inputValue()).toBe("vectorize");
  await page.getByLabel("Words").fill("PR-1");
  const answered = page.waitForResponse(/history\?words=PR-1&lane=ada/);
  await page.getByLabel("Lane").selectOption("ada");
  expect((await (await answered).json()).entries[0].id).toBe("pr-1");
  const { marks } = await forge.server.api("/view");
  await page.goto(signInLink(forge.server, `#/${marks.find(({ kind }) => kind === "candidate").page}`));
  await page.getByRole("heading", { name: /#1 Vectorize/ }).waitFor();
});

test("behind a proxy, a curve grows live, the waiting are counted, and a plot is shown and runs nothing", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const bench = `#!/bin/sh
for step in 1 2 3; do
  echo "METRIC step=$step cost=$(($(cat a.cost) - step))"
  [ $(cat a.cost) = 100 ] || until [ -e "$SHARED/$step" ]; do sleep 0.05; done
done
echo '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><script>document.documentElement.id = "ran"</script></svg>' > "$PFC_OUT/plot.svg"\n`;
  const forge = await Forge.serve(world, { "bench.sh": bench }, "--primary", "cost");
  const proxy = createServer((request, response) => {
    const onward = forward(
      forge.server.url + request.url.replace("/pfc", ""),
      { method: request.method, headers: request.headers },
      (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${(proxy.address() as any).port}/pfc`;
  const { page, requests } = await openPage({ skip, onTestFinished }, signInLink({ url, token: forge.server.token }));
  for (const [at, lane] of (await forge.lanes(3)).entries()) await lane.submit({ "a.cost": `${50 + at}` });
  await page.getByText("1 of 1 slots busy, and 2 waiting").waitFor();
  await page.getByRole("link", { name: "#1 Change" }).first().click();
  for (const step of [1, 2, 3]) {
    await page.getByText(`At step ${step}, cost ${50 - step} against main's ${100 - step}`).waitFor();
    world.shared.write({ [step]: "" });
  }
  const plot = page.getByRole("img", { name: "The output plot.svg" });
  await plot.scrollIntoViewIfNeeded();
  await expect.poll(() => plot.evaluate((image) => image.naturalWidth)).toBe(30);
  expect(requests.filter((one) => one.includes("/pfc/api/v1/view/stream"))).toHaveLength(1);
  await page.getByRole("link", { name: "plot.svg" }).click();
  await page.waitForURL(/plot.svg/);
  expect(await page.evaluate("document.documentElement.id")).toBe("");
});

test("an undecided pull request shows its latest figures, and a noisy run ends with a short gain and one best score", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const bench =
    '#!/bin/sh\necho >> "$SHARED/runs"; n=$(wc -l < "$SHARED/runs")\nif [ -e wild ]; then sleep 0.3; echo >> "$SHARED/wild"; echo $((300 + $(wc -l < "$SHARED/wild") % 2 * 330)); else echo $(($(cat a.cost) + n % 3)); fi\n';
  const forge = await Forge.serve(world, { "bench.sh": bench, "a.cost": "1000" }, "-p", "noise=timing,decide_time=2s");
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "500" });
  const first = await ada.fresh().propose({ wild: "" });
  const { page } = await openPage({ skip, onTestFinished }, signInLink(forge.server, "#/prs/2"));
  await page.locator("h1 .tag", { hasText: "undecided" }).waitFor();
  const pairsIn = (text: string) => Number(/(\d+) pairs/.exec(text)?.[1]);
  await expect
    .poll(async () => pairsIn(await page.getByRole("region", { name: "Decision" }).innerText()))
    .toBeGreaterThan(pairsIn(first.reason));
  await page.getByRole("link", { name: "Overview" }).click();
  await forge.server.stop(false);
  await page.getByText(/^Score: .*confirmed/).waitFor();
  const [, best, gain] = await page.locator(".figure").allInnerTexts();
  expect([gain, await page.title()]).toEqual([
    expect.stringMatching(/^[\d.]+% better$/),
    expect.stringContaining(`${best} · ended`),
  ]);
});

sandboxTest("a lane that waits for its provider says so", async ({ world, skip, onTestFinished }) => {
  const { asLane } = await withModel("codex", world, { skip, onTestFinished }, () => ({
    status: 400,
    message: "Rate limit reached. Try again in 2h",
  }));
  const server = await world.project().host(...asLane, "-p", "budget.turns=1");
  const { page } = await openPage({ skip, onTestFinished }, signInLink(server));
  await page.getByRole("row", { name: /lane-1.*waiting.*rate-limited by its provider, until/ }).waitFor();
});
