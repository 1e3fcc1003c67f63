import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { expectUsable, openPage, signInLink } from "../support/browser.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const TRAINING = `#!/bin/sh
for step in 100 200 300; do
  echo "METRIC step=$step cost=$(($(cat a.cost) + 3000 / step))"
  [ $(cat a.cost) = 100 ] || until [ -e "$SHARED/$step" ]; do sleep 0.05; done
  [ $(cat a.cost) = 100 ] || [ $step = 100 ] || exit 1
done\n`;

test("a lane's own training has a curve, and its page stays true through holds, slow clicks and a cut network", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const project = world.project({ "bench.sh": TRAINING });
  const turn = `echo "words of turn $PFC_TURN"
if [ $PFC_TURN = 1 ]; then echo "Halve the rate" | pfc checkpoint; echo 50 > a.cost; git commit -qam Halve; pfc evaluate || true; fi
report blocked "$(seq 400 | paste -sd' ')"`;
  const flags = ["--primary", "cost", "--lanes", "2", "-p", "budget.turns=2"];
  const server = await project.host(
    ...runArgs(project, { turn: `[ $N = 1 ] || await never; ${turn}` }, ...GATE, ...flags),
  );
  const { page, errors } = await openPage({ skip, onTestFinished }, signInLink(server));

  await page
    .getByRole("link", { name: /^Evaluation \d/ })
    .and(page.locator("li:has-text('for lane-1') a"))
    .click();
  await page.getByText("At step 100, cost 80 against main's 130").waitFor();
  const evaluation = page.url();
  await page.goto(`${server.url}/#/lanes/lane-1`);
  await page.getByRole("region", { name: "Mission" }).getByText("Halve the rate").waitFor();
  await page.getByText("turn 1 of 2").waitFor();
  world.shared.write({ 100: "", 200: "" });
  await server.event("lane_held");
  await page.getByText("At step 200, cost 65").waitFor();
  const labels = await page.getByRole("img", { name: "The curve of cost" }).locator("text").allTextContents();
  expect(labels).toEqual(expect.arrayContaining(["100", "300", "80", "120"]));

  await page.setViewportSize({ width: 390, height: 600 });
  const release = page.getByRole("button", { name: "Release" });
  const [button, reason] = [await release.boundingBox(), await page.locator("p.bad").boundingBox()];
  expect(button.y).toBeLessThan(Math.min(reason.y, 550));
  await expectUsable(page, "held");
  await release.click();
  await server.event("lane_held", {}, 2);
  await page.getByText("words of turn 2").waitFor();
  // On a quick machine, the page would take the next click for the second half of a double click.
  await page.reload();
  await release.click();
  await page.getByText("lane-1 has no further turn within budget.turns").waitFor();
  await page.goto(evaluation);
  await page.getByText("At step 200, cost 65").waitFor();

  for (const text of ["first rule", "second rule"]) await server.api("/steer", { text });
  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByText("Turns a lane, of 2").waitFor();
  expect(await page.getByLabel("What the chart shows").innerText()).not.toContain("step");
  const drop = page.getByRole("button", { name: "Drop rule 1" });
  await page.getByText("second rule").first().waitFor();
  await drop.scrollIntoViewIfNeeded();
  const { x, y } = await drop.boundingBox();
  await page.mouse.click(x + 5, y + 5);
  await page.locator(".dropped").waitFor();
  await page.mouse.click(x + 5, y + 5);

  await page.context().setOffline(true);
  await page.getByText("Disconnected. This device is offline.").waitFor();
  await page.context().setOffline(false);
  await page.getByRole("button", { name: "Drop rule 2" }).waitFor();
  expect(await page.getByText("Disconnected").count()).toBe(0);
  expect([(await server.status()).rules, errors]).toMatchObject([[{ id: 2 }], []]);
});
