import { json } from "node:stream/consumers";
import { Git } from "../platform/git/git.ts";
import { say } from "./output.ts";
import { clientFromEnv } from "./server-address.ts";

/** Tells an agent in its turn if main has moved since its last pfc command. */
export async function deliverNews(): Promise<void> {
  const answer = await clientFromEnv()
    ?.send("get", "/news", { signal: AbortSignal.timeout(5000) })
    .then(json);
  if (!answer) return;
  const { News, newsText } = await import("../run/team/news.ts");
  const git = new Git(process.cwd(), { asUser: true });
  const own = await git.ask([
    "diff",
    "--name-only",
    "--no-renames",
    "--no-relative",
    "-z",
    "--merge-base",
    "origin/main",
  ]);
  say(`pfc: ${newsText(News.parse(answer), own?.split("\0") ?? [])}`);
}
