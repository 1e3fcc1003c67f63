import { spawn } from "node:child_process";
import { once } from "node:events";
import PQueue from "p-queue";
import { status } from "../../../api/owner-routes.ts";
import { createApp } from "../../../forge/app.ts";
import { ViewStreams } from "../../../forge/dashboard/streams.ts";
import { Listener } from "../../../forge/listener.ts";
import type { AsOwner } from "../../../forge/routes/passed-on.ts";
import { keepHeapSmall } from "../../../platform/heap.ts";
import { findRun } from "../../../run/store/folder.ts";
import { Tokens } from "../../../run/store/tokens.ts";
import { followRun } from "../../follow-run.ts";
import { printData, say } from "../../output.ts";
import { asOwner, liveClient, type RunOption } from "../../reach.ts";
import { openRuntime } from "../../runtime.ts";

export async function open(options: RunOption & { browser: boolean; signOut?: boolean }): Promise<void> {
  const show = (url: string): void => {
    printData(options, { url }, () => url);
    if (!options.browser || !process.stdout.isTTY) return;
    spawn(process.platform === "darwin" ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  };
  const folder = findRun(options.run);
  const tokens = new Tokens(folder.tokens);
  if (options.signOut) {
    tokens.signBrowsersOut();
    return printData(options, { signed_out: true }, () => "Every browser that had the owner's link is signed out.");
  }
  const live = liveClient(folder);
  if (live) return show(`${(await live.call(status, {})).url}/?token=${live.token}`);

  keepHeapSmall();
  // pfc open holds no lock, so the run can be resumed meanwhile.
  const run = openRuntime(folder);
  const actions = new PQueue({ concurrency: 1 });
  const passOn: AsOwner = (act) => actions.add(() => asOwner({ run: folder.id }, act)).finally(() => run.follow());
  const listener = await Listener.bind("127.0.0.1", 0);
  listener.serve(createApp({ run, tokens, asOwner: passOn, streams: new ViewStreams(), liveStatus: followRun(run) }));
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  show(`${listener.url}/?token=${tokens.lend({ name: "owner", role: "owner" })}`);
  say(`Showing run ${folder.id}, which is not live. Press Ctrl-C when you are done.`);
  await stopped;
}
