import { existsSync, mkdirSync, realpathSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { resolveSettings } from "../../flows/registry.ts";
import { secret } from "../../machine/secrets.ts";
import { removeTree } from "../../platform/files.ts";
import type { Git } from "../../platform/git/git.ts";
import { forgeConfig } from "../../platform/git/origin.ts";
import { sha256 } from "../../platform/sha256.ts";
import { pfcHome } from "../../run/store/folder.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import { userGit } from "../../workspace/inspect.ts";
import { flatten, readLayers, SETTINGS_FILE, type SettingOptions } from "./given.ts";

/** Why the clone in `dir` could not be brought up to date, if it could not. */
async function update(git: Git, dir: string): Promise<string | undefined> {
  for (const step of [
    ["pull", "--quiet", "--ff-only"],
    ["submodule", "--quiet", "update", "--init", "--recursive"],
  ]) {
    const { code, stderr } = await git.attempt(["-C", dir, ...step]);
    if (code !== 0)
      return `Nothing was started, because the clone of --from could not be brought up to date: ${oneLine(stderr, 400)}\nTry again when the repository can be reached. If its history was rewritten, move ${dir} aside.`;
  }
  return undefined;
}

/** With a bridge, the token is for the bridge's forge, and no other host gets it. */
function isTokenFor(url: string, options: SettingOptions): boolean {
  if (!/^https?:\/\/[^@]*$/.test(url) || !URL.canParse(url)) return false;
  const given = flatten(readLayers(options)).filter(({ path }) => path[0] === "bridge");
  const { bridge } = resolveSettings(given);
  return !bridge || new URL(bridge.url).host === new URL(url).host;
}

/**
 * Makes a clone of `source` the current directory, and so the workspace. Returns the settings file to use. `stale` is
 * why no new run may start there. A resume may, since it has its own baseline, and must not depend on the remote.
 */
export async function enterClone(
  source: string,
  options: SettingOptions,
): Promise<{ config?: string; stale?: string }> {
  const local = options.config ?? (existsSync(SETTINGS_FILE) ? SETTINGS_FILE : undefined);
  const settingsFile = local && resolve(local);
  const url = existsSync(source) ? realpathSync(source) : source;
  const dir = join(pfcHome(), "workspaces", sha256(url.replace(/\/\/[^/]*@/, "//")).slice(0, 16));
  const token = isTokenFor(url, options) ? secret("PFC_BRIDGE_TOKEN") : undefined;
  mkdirSync(pfcHome(), { recursive: true, mode: 0o700 });
  const git = userGit(pfcHome()).with({ config: token ? forgeConfig(url, token) : {} });
  const stale = existsSync(dir) ? await update(git, dir) : undefined;
  if (!existsSync(dir)) {
    await removeTree(`${dir}.draft`);
    const { code, stderr } = await git.attempt(["clone", "--quiet", "--recurse-submodules", "--", url, `${dir}.draft`]);
    if (code !== 0)
      throw new Refusal(
        `Cannot clone the repository of --from: ${oneLine(stderr, 400)}. For a private one, set PFC_BRIDGE_TOKEN.`,
      );
    renameSync(`${dir}.draft`, dir);
  }
  process.chdir(dir);
  return { config: settingsFile, stale };
}
