import { spawn } from "node:child_process";
import { once } from "node:events";
import { status } from "../../../api/owner-routes.ts";
import { createApp } from "../../../forge/app.ts";
import { Listener } from "../../../forge/listener.ts";
import { findRun } from "../../../run/store/folder.ts";
import { Tokens } from "../../../run/store/tokens.ts";
import { liveStatusOf } from "../../../run/views/live-status.ts";
import { printData, say } from "../../output.ts";
import { liveClient, type RunOption } from "../../reach.ts";
import { openRuntime } from "../../runtime.ts";

export async function open(options: RunOption & { browser: boolean }): Promise<void> {
  const show = (url: string): void => {
    printData(options, { url }, () => url);
    if (!options.browser || !process.stdout.isTTY) return;
    spawn(process.platform === "darwin" ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  };
  const folder = findRun(options.run);
  const live = liveClient(folder);
  if (live) return show(`${(await live.call(status, {})).url}/?token=${live.token}`);

  // No lock and no engine: it only reads, and does not stand in the way of a resume.
  const run = openRuntime(folder);
  const tokens = new Tokens(folder.tokens);
  const listener = await Listener.bind("127.0.0.1", 0);
  listener.serve(createApp({ run, tokens, liveStatus: () => liveStatusOf(folder, run.state) }));
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  show(`${listener.url}/?token=${tokens.lend({ name: "owner", role: "viewer" })}`);
  say(`Showing run ${folder.id}, which is not live. Press Ctrl-C when you are done.`);
  await stopped;
}
