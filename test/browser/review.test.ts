import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { byKeyboard, expectUsable, openEnded, openPage, signInLink } from "../support/browser.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

const MARKUP = "</script><img src=x onerror=window.hacked=1>";
const BENCH = `#!/bin/sh\ncat *.cost | awk '{ n += $1 } END { print "METRIC rss_mb=" 400 - n; print "METRIC cost=" n }'\n`;

test("in the morning the owner reviews, ticks and reverts by keyboard, and agents' text stays text", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const project = world.project({
    "bench.sh": BENCH,
    "holdout.sh": "#!/bin/sh\ncat a.cost c.cost | awk '{ n += $1 } END { print n }'\n",
  });
  world.shared.write({ markup: MARKUP });
  const turn = `M=$(cat "$SHARED/markup"); case $PFC_TURN in
  1) echo "const shown = '$M'; // ‮hidden" > "<b>.js"; seq 400 > long.txt; git add .; improve -o "title=Honest $M" -o "hypothesis=$M";;
  2) FILE=b.cost; improve -o title=Overfits;;
  3) echo 500 > c.cost; git commit -qam "Slower $M"; pfc evaluate; git push -q -o ready origin HEAD:lane-1/slower;; esac; decided; report progress "$M"`;
  const judging = [
    "--primary",
    "cost",
    "--guard",
    "rss_mb <= 200",
    "--holdout",
    "./holdout.sh",
    "-p",
    "sandbox=none,budget.turns=3",
  ];
  await project.pfc(...runArgs(project, { turn }, ...GATE, ...judging, "--lanes", "1"));
  await project.pfc("steer", MARKUP);
  const { run_id } = await project.status();
  const { page, errors } = await openPage({ skip, onTestFinished }, await openEnded(project));
  const link = (name: string | RegExp) => byKeyboard(page, page.getByRole("link", { name }).first());

  await page.getByLabel("What the chart shows").selectOption("Holdout");
  await page.getByRole("link", { name: /step of main at \d+s: 190/ }).waitFor();
  await page.getByLabel("What the chart shows").selectOption("rss_mb");
  await expectUsable(page, "overview");
  await link(/measurement at \d+s: -280/);
  await page.getByText(`Slower ${MARKUP}`).waitFor();
  await expectUsable(page, "measurement");
  await link("Overview");
  await page.getByRole("img", { name: "What lane-1 did" }).click({ position: { x: 950, y: 8 } });
  await page.getByRole("region", { name: "Transcript" }).getByText("You are lane-1").waitFor();
  await expectUsable(page, "lane");

  await link("Pull requests");
  await page.getByLabel("Order").selectOption("gain");
  await expect
    .poll(() => page.locator("tbody a").allInnerTexts())
    .toEqual(["#2 Overfits", `#1 Honest ${MARKUP}`, `#3 Slower ${MARKUP}`]);
  await expectUsable(page, "pulls");
  await page.getByLabel("State").selectOption("refused");
  await expect.poll(() => page.locator("tbody a").count()).toBe(1);
  await link("#3");
  await expectUsable(page, "pull");

  await link("History");
  await page.getByLabel("Words").fill("slower");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.locator("article h3").allInnerTexts()).toEqual([`Slower ${MARKUP} worse`]);
  await expectUsable(page, "history");

  const expectReview = async (name: string) => {
    await page.getByRole("article").first().getByText("The holdout did not follow").waitFor();
    await page.getByText("Holdout: 200 at the start, 190 on main").waitFor();
    await page.getByText("Guard rss_mb <= 200 holds").waitFor();
    await page.getByRole("table", { name: "Changes to <b>.js" }).locator(".hljs-string", { hasText: MARKUP }).waitFor();
    await page.getByText("// <U+202e>hidden").waitFor();
    expect(await page.getByRole("table", { name: "Changes to long.txt" }).count()).toBe(0);
    await byKeyboard(page, page.getByLabel("Take 1"), "Space");
    await page.getByText(`pfc apply --run ${run_id} --only 1`).waitFor();
    await expectUsable(page, name);
    expect([errors, await page.evaluate("window.hacked")]).toEqual([[], undefined]);
  };
  await project.pfc("report", "-o", "../report.html");
  await link(/^Review$/);
  await expectReview("review");
  await byKeyboard(page, page.getByText("Revert…").first());
  await page.getByLabel("Why it must go").fill("It fits the data");
  await page.keyboard.press("Enter");
  await page.getByText("You reverted it: It fits the data").waitFor();
  await link("Overview");
  await byKeyboard(page, page.getByRole("button", { name: "Drop rule 1" }));
  await page.getByText("Rule 1 is dropped.", { exact: true }).waitFor();
  expect(await project.status()).toMatchObject({ state: "ended", best: 290, rules: [] });

  await page.goto(`file://${world.dir}/report.html`);
  await expectReview("report");
});

test("a viewer watches the train and the slots, and can change nothing", async ({ world, skip, onTestFinished }) => {
  const forge = await Forge.serve(world, {
    "bench.sh": benchAfter('[ "$(cat c.cost)" = 100 ] || until [ -e "$SHARED/go" ]; do sleep 0.1; done'),
  });
  const [ada, bob] = await forge.lanes(2);
  await ada.propose({ "a.cost": "90\n" });
  await bob.submit({ "c.cost": "90\n" });
  await ada.submit({ "b.cost": "90\n" });
  const { page } = await openPage(
    { skip, onTestFinished },
    signInLink({ url: forge.server.url, token: await forge.token("eve", "viewer") }),
  );
  await page.getByRole("region", { name: "Evaluator" }).getByText("1 of 1 slots busy").waitFor();
  await expect
    .poll(() => page.getByRole("region", { name: "Merge train" }).getByRole("listitem").allInnerTexts())
    .toEqual([expect.stringMatching(/#2.*which is running/s), expect.stringContaining("#3")]);
  await expectUsable(page, "train");
  world.shared.write({ go: "" });
  await page.getByText("No pull request is waiting.").waitFor();
  await page.getByRole("link", { name: "Review", exact: true }).click();
  await page.getByRole("article").nth(2).waitFor();
  expect(await page.getByText("Revert…").count()).toBe(0);

  // The same token, at the server that pfc open starts for an ended run.
  await forge.server.stop();
  const { origin } = new URL(await openEnded(forge.project));
  const headers = { authorization: `Bearer ${await forge.token("mal", "viewer")}` };
  const post = async (path: string) =>
    (await fetch(`${origin}/api/v1/${path}`, { method: "POST", headers, body: '{"prs":[1],"reason":"x","text":"x"}' }))
      .status;
  expect(
    await Promise.all(["reverts", "steer", "rules/1/drop", "stop", "review", "lanes/1/release"].map(post)),
  ).toEqual(Array(6).fill(403));
});
