import { existsSync, mkdirSync, realpathSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { secret } from "../../machine/secrets.ts";
import { removeTree } from "../../platform/files.ts";
import { forgeConfig } from "../../platform/git/origin.ts";
import { sha256 } from "../../platform/sha256.ts";
import { pfcHome } from "../../run/store/folder.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import { userGit } from "../../workspace/inspect.ts";
import { SETTINGS_FILE } from "./given.ts";

/** Makes a clone of `source` the current directory, and so the workspace. Returns the settings file to use. */
export async function enterClone(source: string, config: string | undefined): Promise<string | undefined> {
  const local = config ?? (existsSync(SETTINGS_FILE) ? SETTINGS_FILE : undefined);
  const settingsFile = local && resolve(local);
  const url = existsSync(source) ? realpathSync(source) : source;
  const dir = join(pfcHome(), "workspaces", sha256(url.replace(/\/\/[^/]*@/, "//")).slice(0, 16));
  const token = /^https?:\/\/[^@]*$/.test(url) ? secret("PFC_BRIDGE_TOKEN") : undefined;
  mkdirSync(pfcHome(), { recursive: true, mode: 0o700 });
  const git = userGit(pfcHome()).with({ config: token ? forgeConfig(url, token) : {} });
  // A restart must not depend on the remote, and a resumed run has its own baseline anyway.
  if (existsSync(dir)) await git.ask(["-C", dir, "pull", "--quiet", "--ff-only"]);
  else {
    await removeTree(`${dir}.draft`);
    const { code, stderr } = await git.attempt(["clone", "--quiet", "--recurse-submodules", "--", url, `${dir}.draft`]);
    if (code !== 0)
      throw new Refusal(
        `Cannot clone the repository of --from: ${oneLine(stderr, 400)}. For a private one, set PFC_BRIDGE_TOKEN.`,
      );
    renameSync(`${dir}.draft`, dir);
  }
  process.chdir(dir);
  return settingsFile;
}
