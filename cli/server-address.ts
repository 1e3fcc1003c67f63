import { Client } from "../api/client.ts";
import { secret } from "../machine/secrets.ts";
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
