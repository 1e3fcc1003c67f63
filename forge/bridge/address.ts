import { ask } from "../../machine/ask.ts";
import type { Env } from "../../platform/git/git.ts";
import { BridgeSettings } from "../../settings/settings.ts";

export interface Forge {
  settings: BridgeSettings;
  token: string;
}

/** A repository's place on the web. */
interface Address {
  url: string;
  repo: string;
  /** The name and password in the remote's URL, which Git itself sends there. */
  login: string[];
}

const SSH_TIMEOUT_MS = 10_000;

/** The host behind an alias of the user's ssh settings. `ssh -G` only reads them, and connects to nothing. */
async function sshHost(alias: string): Promise<string> {
  const settings = await ask(["ssh", "-G", "--", alias], AbortSignal.timeout(SSH_TIMEOUT_MS)).catch(() => "");
  return /^hostname (\S+)$/m.exec(settings)?.[1] ?? alias;
}

export async function addressOf(remote: string, realHost: typeof sshHost = sshHost): Promise<Address | undefined> {
  const full = remote.replace(/^(?:[\w.-]+@)?([\w.-]+):(?!\/\/)\/?/, "ssh://$1/");
  if (!URL.canParse(full)) return undefined;
  const { protocol, origin, hostname, pathname, username, password } = new URL(full);
  const [, prefix, repo] = /^(.*)\/([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(pathname) ?? [];
  if (!hostname || !repo) return undefined;
  const url = protocol.startsWith("http") ? `${origin}${prefix}` : `https://${await realHost(hostname)}`;
  const isGitHub = /^\w+:\/\/((ssh|www)\.)?github\.com$/i.test(url);
  return { url: isGitHub ? "https://github.com" : url, repo, login: [username, password] };
}

/** Whether a variable such as `GH_HOST`, which may hold a host or a whole URL, names the host of `url`. */
function names(variable: string | undefined, url: string): boolean {
  return (
    variable
      ?.trim()
      .toLowerCase()
      .replace(/^\w+:\/\//, "")
      .split("/")[0] === new URL(url).host
  );
}

/** The forge at an address, if the environment has a token that is meant for its host. No other token is ever sent. */
export function forgeAt({ url, repo, login }: Address, env: Env): Forge | undefined {
  const forge = (token: string | undefined, kind: string, api_url?: string): Forge | undefined =>
    token ? { settings: BridgeSettings.parse({ kind, url, repo, api_url }), token } : undefined;
  const { host } = new URL(url);
  if (host === "github.com") return forge(env.GH_TOKEN || env.GITHUB_TOKEN, "github");
  if (host.endsWith(".ghe.com")) return forge(env.GH_TOKEN || env.GITHUB_TOKEN, "github", `https://api.${host}`);
  const meantFor = (token: string | undefined, named: string | undefined): string | undefined =>
    token && (names(named, url) || login.includes(token)) ? token : undefined;
  return (
    forge(meantFor(env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN, env.GH_HOST), "github") ??
    forge(meantFor(env.GITEA_TOKEN, env.GITEA_HOST), "gitea")
  );
}

/** The variables with which pfc could open a pull request at an address. */
export function tokenAdvice({ url }: Address): string {
  const { host } = new URL(url);
  return host === "github.com" || host.endsWith(".ghe.com")
    ? "set GH_TOKEN"
    : `set GITEA_TOKEN with GITEA_HOST=${host}, or GH_ENTERPRISE_TOKEN with GH_HOST=${host}`;
}
