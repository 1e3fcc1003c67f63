import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { removeTree } from "../../platform/files.ts";
import type { Mounts } from "../../platform/sandbox.ts";

/**
 * A folder in which an agent's CLI keeps its login. The agent may write there, except to files that could run code
 * later.
 */
export interface Home {
  dir: string;
  /** Entries that are read-only. A missing one is first created empty. A folder's name ends in a slash. */
  fixed?: string[];
  /**
   * Read-only entries that must not be created, since even an empty one has an effect. If a session makes one, it is
   * removed afterwards.
   */
  swept?: string[];
  /** Folders that hold what other sessions saw. Each session gets an empty one. */
  apart?: string[];
}

export interface OpenHomes extends Pick<Mounts, "shared" | "hidden" | "readOnly"> {
  close(): Promise<void>;
}

function emptyContent(name: string): string {
  return /mcp.*\.json$/.test(name) ? '{ "mcpServers": {} }\n' : name.endsWith(".json") ? "{}\n" : "";
}

/** Prepares homes for the sandbox, which can make a path read-only only if it exists. */
export async function openHomes(homes: Home[]): Promise<OpenHomes> {
  const paths = (kind: "fixed" | "swept" | "apart"): string[] =>
    homes.flatMap((home) => (home[kind] ?? []).map((name) => join(home.dir, name)));
  const shared = homes.map(({ dir }) => dir);
  for (const folder of [...shared, ...paths("apart")])
    if (!existsSync(folder)) await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const path of paths("fixed").filter((one) => !existsSync(one))) {
    if (path.endsWith("/")) await mkdir(path, { recursive: true });
    else await writeFile(path, emptyContent(path), { mode: 0o600 });
  }
  const absent = paths("swept").filter((path) => !existsSync(path));
  return {
    shared,
    hidden: paths("apart"),
    readOnly: [...paths("fixed"), ...paths("swept")],
    close: async (): Promise<void> => void (await Promise.all(absent.map(removeTree))),
  };
}

/** The folder that `variable` names, or else the usual one in the user's home. */
export function homeAt(variable: string, usual: string): string {
  return resolve(process.env[variable] || join(homedir(), usual));
}
