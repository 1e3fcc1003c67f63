import { once } from "node:events";
import { request } from "node:http";
import { expect } from "vitest";
import { contextOf, runArgs } from "../support/agents.ts";
import { openPage } from "../support/browser.ts";
import { Forge } from "../support/forge.ts";
import { addReceipts } from "../support/long-run.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const MARKUP = "=1+1 <script>window.hacked=1</script><img src=x onerror=window.hacked=1> | ok";

test("a browser watches a merge arrive, reads it, steers, releases and stops; hostile text stays text", async ({
  world,
  skip,
  onTestFinished,
}) => {
  world.shared.write({ title: `\u001b[31m${MARKUP}\u001b]0;owned\u0007` });
  const project = world.project();
  const turn = `case $N-$PFC_TURN in
    1-1) echo thinking aloud; await go; improve -o "title=$(cat "$SHARED/title")" -o "hypothesis=$(cat "$SHARED/title")"; await steered;;
    2-1) report blocked "needs a GPU";;
    *) signal again; sleep 999;;
  esac`;
  const server = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "2"));
  const { page, errors, requests } = await openPage(
    { skip, onTestFinished },
    `${server.url}/?token=${server.token}#/lanes/lane-1`,
  );
  expect(page.url()).toBe(`${server.url}/#/lanes/lane-1`);
  await page.getByRole("region", { name: "Live transcript" }).getByText("thinking aloud").waitFor();
  await page.getByLabel("Note for lane-1").fill("look at b");
  await page.keyboard.press("Enter");
  await page.getByText("will find the note").waitFor();

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByText("No lane has submitted anything yet.").waitFor();
  world.shared.write({ go: "" });
  await page.getByText("3.33% better").first().waitFor();
  await page.getByRole("link", { name: `#1 ${MARKUP}` }).click();
  await page.getByRole("region", { name: "Diff" }).getByText("+90").waitFor();
  await page
    .getByRole("region", { name: "Receipt" })
    .getByText(server.all("pr_merged")[0].receipt, { exact: true })
    .waitFor();
  await page.getByRole("region", { name: "Evaluator log" }).getByText("cost 290").waitFor();

  await page.goto(`${server.url}/#/lanes/lane-2`);
  await page.getByRole("button", { name: "Release" }).click();
  world.shared.write({ steered: "" });
  await server.event("checkpoint_saved", {}, 2);
  expect(contextOf(world, "lane-1-2").reports).toContainEqual({ lane: "owner", summary: "look at b" });
  await page.getByRole("link", { name: "Overview" }).click();
  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Stop the run" }).click();
  await page.getByRole("button", { name: "Stop now" }).click();
  await page.getByText("The run has ended.").waitFor();
  const { code, stdout, stderr } = await server.exited;
  expect([code, errors, await page.evaluate("window.hacked")]).toEqual([0, [], undefined]);
  expect(requests.filter((url) => !url.startsWith(server.url))).toEqual([]);
  expect(requests.filter((url) => url.includes("app.js"))).toHaveLength(1);

  const shown = async (...args: string[]) => (await project.pfc(...args)).stdout;
  for (const text of [stdout, stderr, await shown("log"), await shown("status"), await shown("report")]) {
    expect(text).toContain("<script>");
    expect(text).not.toContain("\u001b");
  }
  expect(await shown("report", "--format", "csv")).toContain(`,lane-1,1,'${MARKUP},290,2,10,,,true,`);
  expect(await shown("report", "--format", "markdown")).toContain("| =1+1 &#60;script&#62;");
  expect(JSON.parse(await shown("report", "--json")).merges).toMatchObject([
    { pr: 1, gain: 10, title: MARKUP, lines: { added: 1, removed: 1 } },
  ]);
  await shown("report", "-o", "../report.html");
  const file = `file://${world.dir}/report.html`;
  const report = await openPage({ skip, onTestFinished }, file);
  await report.page.locator("#chart canvas").waitFor();
  await report.page.getByRole("heading", { name: MARKUP }).first().waitFor();
  expect([report.requests, report.errors, await report.page.evaluate("window.hacked")]).toEqual([
    [file],
    [],
    undefined,
  ]);
});

test("viewers cannot act, other origins and hosts are refused, and a lost server is noticed", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world, {}, "-p", "public_read=true,allowed_hosts=pfc.test");
  const { url, token } = forge.server;
  const status = async (headers, method = "GET", path = "/api/v1/status") =>
    (await once(request(url + path, { method, headers }).end(), "response"))[0].resume().statusCode;
  const owner = { authorization: `Bearer ${token}` };
  expect(await status({})).toBe(200);
  expect(await status({}, "POST", "/api/v1/stop")).toBe(401);
  expect(await status({ ...owner, host: "pfc.test" })).toBe(200);
  expect(await status({ ...owner, host: "evil.test" })).toBe(403);
  for (const origin of ["http://evil.test", "http://127.0.0.1:1", "null"])
    expect(await status({ ...owner, origin }, "POST", "/api/v1/stop")).toBe(403);

  const { page } = await openPage({ skip, onTestFinished }, `${url}/?token=${await forge.token("eve", "viewer")}`);
  await page.getByText("Baseline", { exact: true }).waitFor();
  expect(await page.getByRole("button", { name: "Stop the run" }).count()).toBe(0);
  expect(await page.evaluate(async () => (await fetch("api/v1/stop", { method: "POST" })).status)).toBe(403);
  await forge.server.kill();
  await page.getByText("Disconnected. The server is not answering").waitFor();
});

test("pfc open shows an ended run of 10,000 receipts, with a first load under 1 MB", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const forge = await Forge.serve(world);
  await forge.server.stop();
  await addReceipts(forge.start.dir, 10_000);
  const [url] = await forge.project.start([...world.pfc, "open"]).says(/http\S+/);
  const { page, errors } = await openPage({ skip, onTestFinished }, url);
  await page.locator("canvas").waitFor();
  const load = await page.evaluate(() =>
    performance.getEntries().map((entry: any) => [entry.transferSize ?? 0, entry.decodedBodySize ?? 0]),
  );
  expect(Math.max(...load.map(([, size]) => size))).toBeGreaterThan(1_000_000);
  expect(load.reduce((sum, [sent]) => sum + sent, 0)).toBeLessThan(1_000_000);
  await page.getByRole("link", { name: "Pull requests" }).click();
  await page.getByText("There are none.").waitFor();
  expect(errors).toEqual([]);
});
