import { expect } from "vitest";
import { byKeyboard, expectUsable, openPage, signInLink } from "../support/browser.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";

/** Keeps each label that is drawn against the y axis, and where its left edge falls. */
function recordLabels() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  (window as any).labels = new Map();
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    if (this.textAlign === "right") (window as any).labels.set(text, x - this.measureText(text).width);
    fillText.call(this, text, x, y);
  };
}

test.for([
  ["1483600", "1483550", /^1,483,\d{3}$/],
  ["0.000725", "0.0007", /^0\.000\d+$/],
] as const)(
  "the axis and the report are whole for scores near %s, at 390 px",
  async ([before, after, form], { world, skip, onTestFinished }) => {
    const forge = await Forge.serve(world, { "bench.sh": "#!/bin/sh\ncat a.cost\n", "a.cost": before });
    await (await forge.lane()).propose({ "a.cost": after });
    await forge.project.pfc("report", "-o", "../report.html");
    const { page } = await openPage({ skip, onTestFinished }, "about:blank", recordLabels);
    await page.setViewportSize({ width: 390, height: 800 });
    for (const url of [signInLink(forge.server), `file://${world.dir}/report.html`]) {
      await page.goto(url);
      await page.waitForFunction(() => (window as any).labels.size > 2);
      const labels: [string, number][] = await page.evaluate("[...labels]");
      expect(labels.filter(([text, left]) => !form.test(text) || left < 0)).toEqual([]);
    }
    const cell = page.locator("article dd").first();
    expect(await cell.innerText()).toContain(`${before} to ${after}:`);
    const boxes = await cell.evaluate((element) => {
      const range = document.createRange();
      range.selectNodeContents(element);
      return [...range.getClientRects()].map(
        ({ right }) => right <= element.closest(".card").getBoundingClientRect().right,
      );
    });
    expect([[...new Set(boxes)], await page.evaluate("document.documentElement.scrollWidth")]).toEqual([[true], 390]);
  },
);

test("a hover and a hidden series stay through a refresh, and a click opens the step", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "70\n" });
  const { page } = await openPage({ skip, onTestFinished }, signInLink(forge.server));
  const series = (name: string) => page.locator(".u-series", { hasText: name });
  await byKeyboard(page, series("ada").locator("th"));
  await page.locator(".u-over").hover();
  const hovered = () => series("main").locator(".u-value").innerText();
  await expect.poll(hovered).toMatch(/^\d+$/);
  await ada.propose({ "a.cost": "40\n" });
  await page.getByText("20% better").first().waitFor();
  expect([await hovered(), await series("ada").getAttribute("class")]).toEqual([
    expect.stringMatching(/^\d+$/),
    expect.stringContaining("u-off"),
  ]);

  await page.getByRole("button", { name: "Log scale" }).click();
  await page.getByRole("button", { name: "Log scale", pressed: true }).waitFor();
  expect(await series("ada").getAttribute("class")).toContain("u-off");
  // At the right edge, the cursor's own dot lies on main's last step.
  const { x, y, width } = await page.locator(".u-over").boundingBox();
  await page.mouse.move(x + width - 2, y + 50);
  const dot = await page.locator(".u-cursor-pt").first().boundingBox();
  await page.mouse.click(x + width - 2, dot.y + dot.height / 2);
  await page.getByRole("article", { name: "#2 Change" }).waitFor();
});

test("a noisy verdict is drawn with both sides' runs and its interval", async ({ world, skip, onTestFinished }) => {
  // The change's third run waits, so that the page shows the comparison under way.
  const bench = `#!/bin/sh
if [ $(cat a.cost) = 900 ]; then echo >> "$SHARED/runs"; while [ $(wc -l < "$SHARED/runs") = 3 -a ! -e "$SHARED/go" ]; do sleep 0.05; done; fi
echo $(($(cat a.cost) + $(od -An -N1 -tu1 /dev/urandom) % 20))\n`;
  const forge = await Forge.serve(world, { "bench.sh": bench, "a.cost": "1000\n" }, "-p", "repeats=6");
  await (await forge.lane()).submit({ "a.cost": "900\n" });
  const { page } = await openPage({ skip, onTestFinished }, signInLink(forge.server));
  await page.getByText(/2 pairs so far, which suggest it is [\d.]+% better, with at most about \w+ left/).waitFor();
  world.shared.write({ go: "" });
  await page.getByRole("link", { name: "Review", exact: true }).click();
  await page.getByRole("img", { name: /A gain of \d+.*95% interval/ }).waitFor();
  for (const side of ["This tree", "Main"])
    expect(
      await page
        .getByRole("img", { name: `6 runs of ${side}` })
        .locator("circle")
        .count(),
    ).toBe(6);
  await expectUsable(page, "noisy");
  await page.getByRole("link", { name: "Its receipt and log" }).click();
  await page
    .getByRole("region", { name: "Receipt" })
    .getByText(/^95% interval [\d.]+% to [\d.]+%$/)
    .waitFor();
});
