import { chromium } from "playwright-core";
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
export async function openPage(context, url: string) {
  const browser = await chromium.launch({ executablePath: need(context, "chromium"), args: OFFLINE });
  context.onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const [errors, requests] = [[], []];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, errors, requests };
}
