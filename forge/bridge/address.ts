import type { Env } from "../../platform/git/git.ts";
import { BridgeSettings } from "../../settings/settings.ts";

/** The forge behind a Git remote's URL, if the environment has a token for it. GitHub's own token goes to GitHub alone. */
export function forgeAt(remote: string, env: Env): { settings: BridgeSettings; token: string } | undefined {
  const address = remote.replace(/^(?:[\w.-]+@)?([\w.-]+):(?!\/\/)/, "ssh://$1/");
  const { protocol, origin, hostname, pathname = "" } = URL.canParse(address) ? new URL(address) : ({} as Partial<URL>);
  const [, prefix, repo] = /^(.*)\/([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(pathname) ?? [];
  if (!hostname || !repo) return undefined;
  const github = hostname === "github.com" ? env.GH_TOKEN || env.GITHUB_TOKEN : env.GH_ENTERPRISE_TOKEN;
  const token = github || (hostname !== "github.com" && env.GITEA_TOKEN);
  const url = protocol?.startsWith("http") ? `${origin}${prefix}` : `https://${hostname}`;
  return token
    ? { settings: BridgeSettings.parse({ kind: github ? "github" : "gitea", url, repo }), token }
    : undefined;
}
