import axe from "axe-core";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { need } from "./programs.ts";

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** A page in the machine's Chromium, with every error and request that it meets. */
export async function openPage(context, url: string, beforeLoad?: () => void) {
  const browser = await chromium.launch({ executablePath: need(context, "chromium"), args: OFFLINE });
  context.onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const [errors, requests] = [[], []];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => requests.push(request.url()));
  if (beforeLoad) await page.addInitScript(beforeLoad);
  await page.goto(url);
  return { page, errors, requests };
}

export function signInLink(server, hash = "") {
  return `${server.url}/?token=${server.token}${hash}`;
}

/** `pfc open`, on a run that is not live. */
export async function openEnded(project) {
  const [url] = await project.start([...project.world.pfc, "open"]).says(/http\S+/);
  return url;
}

/** In both themes, wide and at 390 px: axe finds nothing serious, and nothing sticks out. `SCREENSHOTS` names a folder for pictures. */
export async function expectUsable(page, name: string) {
  await page.getByText("Loading…").first().waitFor({ state: "detached" });
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ["light", 1200],
    ["dark", 390],
    ["light", 390],
    ["dark", 1200],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
    const { violations } = await page.evaluate(() => (window as any).axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(serious.map(({ id, nodes }) => `${name}, ${colorScheme} ${width}: ${id} in ${nodes[0].html}`)).toEqual([]);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png`, fullPage: true });
  }
}

/** Presses Tab until `target` has the focus, and then `key`. */
export async function byKeyboard(page, target, key = "Enter") {
  await target.waitFor();
  for (let tabs = 0; !(await target.evaluate((element) => element === document.activeElement)); tabs++) {
    if (tabs > 150) throw new Error(`Tab never reaches ${target}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press(key);
}
