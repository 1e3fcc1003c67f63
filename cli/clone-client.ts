import type { Client } from "../api/client.ts";
import { secret } from "../machine/secrets.ts";
import { Git } from "../platform/git/git.ts";
import { Refusal } from "../text/errors.ts";
import { clientAt, clientFromEnv } from "./server-address.ts";

/** Git in the caller's own clone, with the caller's settings. */
export function cloneGit(): Git {
  return new Git(process.cwd(), { asUser: true });
}

async function storedToken(git: Git, origin: string): Promise<string | undefined> {
  const header = await git.ask(["config", "--get-urlmatch", "http.extraHeader", origin]);
  const bearer = /^authorization: *bearer +(\S+)/i.exec(header ?? "")?.[1];
  if (bearer) return bearer;
  const { stdout } = await git.attempt(["credential", "fill"], `url=${origin}\n\n`);
  return /^password=(.*)$/m.exec(stdout.toString())?.[1];
}

/** The server of the clone that the command runs in. In a workspace, that is its live run's. */
export async function cloneClient(): Promise<Client> {
  const named = clientFromEnv();
  if (named) return named;
  const git = cloneGit();
  const origin = await git.ask(["remote", "get-url", "origin"]);
  if (origin && /^https?:\/\/.+\/repo\.git\/?$/.test(origin))
    return clientAt(origin, secret("PFC_TOKEN") ?? (await storedToken(git, origin)));
  const [{ liveClient }, { folderOf, runsAround }] = await Promise.all([
    import("./reach.ts"),
    import("../run/store/folder.ts"),
  ]);
  const card = runsAround(process.cwd()).at(-1);
  const live = card && liveClient(folderOf(card));
  if (!live)
    throw new Refusal(
      "No pfc server was found. Run this in a clone of a live run's git_url, or set PFC_URL and PFC_TOKEN.",
    );
  return live;
}
