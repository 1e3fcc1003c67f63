import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { compareHtml } from "../../cli/show/compare.ts";
import { reportHtml } from "../../cli/show/report-html.ts";
import { reportText } from "../../cli/show/report-text.ts";
import { expectUsable, openPage } from "../support/browser.ts";
import { judgedNight } from "../support/judged-night.ts";
import { ROOT } from "../support/programs.ts";
import { mixedSuiteNight, readersOf } from "../support/readers.ts";

/** A simulation has no repository, so each of its diffs is empty. */
const git: any = { with: () => git, list: async () => [], stream: () => Readable.from([], { objectMode: false }) };
const asset = (name: string) => readFileSync(`${ROOT}/dist/web/${name}`, "utf8");

test("the pages and the HTML report of simulated nights have the figures of the text and the JSON", async (context) => {
  let answers: Record<string, string> = {};
  const server = createServer(({ url }, response) => {
    const path = url.replace(/\?.*/, "");
    if (path.endsWith("/stream"))
      return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    const type = { js: "text/javascript", css: "text/css" }[path.split(".")[1]] ?? "text/html; charset=utf-8";
    response.writeHead(200, { "content-type": type });
    response.end(answers[path] ?? (path.startsWith("/api") ? '{"files":[],"more":0}' : asset(path)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const { page, errors } = await openPage(context, "about:blank");
  const runs = [];

  for (const night of [...[2, 7, 13, 22, 39].map(judgedNight), mixedSuiteNight()]) {
    night.record({ type: "run_ended", reason: "user", message: "" });
    const { report, review, view, points, compared } = readersOf(night);
    const json = JSON.parse(JSON.stringify(report));
    const lines = json.headline.map(({ text }) => text);
    const suite = json.workloads.length > 0 && json.workloads[0].unit === "ns";
    runs.push({ ...compared, label: `night ${runs.length + 1}` });
    answers = {
      "/api/v1/view": JSON.stringify(view),
      "/api/v1/view/review": JSON.stringify(review),
      "/report": await reportHtml(night.state, report, points.all, git, asset),
      "/compare": compareHtml({ runs, differences: [] }, asset),
    };
    const gains = async () => (await page.locator("article dd:first-of-type").allInnerTexts()).sort();
    const result = page.getByRole("region", { name: "The result" }).locator("p");

    await page.goto(`${url}/index.html`);
    await result.first().waitFor();
    expect(await result.allInnerTexts()).toEqual(lines.filter((_, at) => json.headline[at].code !== "enough"));
    const { before, score, brief } = json.result;
    const figures = (await page.locator(".figure").allInnerTexts()).slice(0, -2);
    expect(figures).toEqual([...(before === null ? [] : [`${before}`, `${score}`]), brief]);
    if (suite) await expectUsable(page, "suite-overview");

    await page.getByRole("link", { name: "Read the merges" }).click();
    await page.getByText(/Merges, the flagged|Nothing has merged/).waitFor();
    const onPage = await gains();
    expect([await result.allInnerTexts(), onPage.length]).toEqual([lines, json.merges.length]);
    for (const { gain_text } of json.merges) expect(onPage.join("\n")).toContain(gain_text);
    for (const figure of [...lines, ...onPage]) expect(reportText(report)).toContain(figure);
    if (suite) {
      const card = page.getByRole("article").locator("tbody tr");
      expect(await card.first().innerText()).toMatch(/work29\s+1 ms\s+1.3 ms\s+\+30% slower/);
      expect(await card.filter({ hasText: "slower" }).count()).toBe(6);
      await expectUsable(page, "suite-review");
    }

    await page.goto(`${url}/report`);
    await page.locator("#chart canvas").waitFor();
    expect([(await page.locator("main > p").allInnerTexts()).slice(1, 1 + lines.length), await gains()]).toEqual([
      lines,
      onPage,
    ]);
  }

  await page.goto(`${url}/compare`);
  const labels = await page.getByRole("img", { name: "Gain against time" }).locator("text").allTextContents();
  expect(labels).toEqual(expect.arrayContaining(["0s", "0%", "+20%"]));
  await expectUsable(page, "compare");
  expect(errors).toEqual([]);
});
