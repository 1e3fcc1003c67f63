import { Client } from "../api/client.ts";
import { secret } from "../machine/secrets.ts";
import { Git } from "../platform/git/git.ts";
import { UsageError } from "../text/errors.ts";

export function clientAt(address: string, token: string | undefined): Client {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.protocol.startsWith("http"))
    throw new UsageError("The server's address must be an http or https URL, such as the url of pfc status --json.");
  return new Client(
    url.origin + url.pathname.replace(/(\/repo\.git)?\/*$/, ""),
    token ?? decodeURIComponent(url.password),
  );
}

export function clientFromEnv(): Client | undefined {
  const { PFC_URL } = process.env;
  return PFC_URL ? clientAt(PFC_URL, secret("PFC_TOKEN")) : undefined;
}

async function storedToken(git: Git, origin: string): Promise<string | undefined> {
  const header = await git.ask(["config", "--get-urlmatch", "http.extraHeader", origin]);
  const bearer = /^authorization: *bearer +(\S+)/i.exec(header ?? "")?.[1];
  if (bearer) return bearer;
  const { stdout } = await git.attempt(["credential", "fill"], `url=${origin}\n\n`);
  return /^password=(.*)$/m.exec(stdout.toString())?.[1];
}

/** The server that PFC_URL names, or that of the clone that the command runs in. */
export async function originClient(): Promise<Client | undefined> {
  const named = clientFromEnv();
  if (named) return named;
  const git = new Git(process.cwd(), { asUser: true });
  const origin = await git.ask(["remote", "get-url", "origin"]);
  if (!origin || !/^https?:\/\/.+\/repo\.git\/?$/.test(origin)) return undefined;
  return clientAt(origin, secret("PFC_TOKEN") ?? (await storedToken(git, origin)));
}
