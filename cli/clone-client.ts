import type { Client } from "../api/client.ts";
import { Git } from "../platform/git/git.ts";
import { Refusal } from "../text/errors.ts";
import { originClient } from "./server-address.ts";

/** Git in the caller's own clone, with the caller's settings. */
export function cloneGit(): Git {
  return new Git(process.cwd(), { asUser: true });
}

/** A client for the server that this clone came from or, in a workspace, for that workspace's live run. */
export async function cloneClient(): Promise<Client> {
  const known = await originClient();
  if (known) return known;
  const [{ liveClient }, { folderOf, runsAround }] = await Promise.all([
    import("./reach.ts"),
    import("../run/store/folder.ts"),
  ]);
  const info = runsAround(process.cwd()).at(-1);
  const live = info && liveClient(folderOf(info));
  if (!live)
    throw new Refusal(
      "No pfc server was found. Run this in a clone of a live run's git_url, or set PFC_URL and PFC_TOKEN.",
    );
  return live;
}
