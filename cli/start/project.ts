import { existsSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { leadsOutside } from "../../platform/files.ts";
import type { Settings } from "../../settings/settings.ts";
import { workspaceFiles } from "../../workspace/import.ts";
import { inspectWorkspace } from "../../workspace/inspect.ts";

// A project's files, for `pfc init` to find its benchmarks and its tests in.

const MOST_FILES_READ = 500;

/** A tool that the project uses, and the settings that run it. */
export interface Found {
  tool: string;
  settings: Partial<Settings>;
}

export interface Project {
  /** The files that a run would import. */
  paths: string[];
  /** `has` and `read` also see what Git ignores. */
  has(path: string): boolean;
  /** Empty if there is no such file. */
  read(path: string): string;
  /** The files whose path and text match. */
  find(path: RegExp, text: RegExp): string[];
}

export async function projectIn(dir: string): Promise<Project> {
  const workspace = await inspectWorkspace(dir);
  const isFile = (path: string): boolean => statSync(join(dir, path), { throwIfNoEntry: false })?.isFile() ?? false;
  const paths = (await workspaceFiles(workspace, ["node_modules", ".venv", "venv", "target"]))
    .map((path) => posix.relative(workspace.subdir, path))
    .filter((path) => !leadsOutside(path) && isFile(path))
    .sort((one, other) => Number(/bench/i.test(other)) - Number(/bench/i.test(one)));
  const read = (path: string): string => (isFile(path) ? new TextDecoder().decode(readFileSync(join(dir, path))) : "");
  return {
    paths,
    has: (path) => existsSync(join(dir, path)),
    read,
    find: (path, text) =>
      paths
        .filter((one) => path.test(one))
        .slice(0, MOST_FILES_READ)
        .filter((one) => text.test(read(one))),
  };
}

/** The project's own Python if it has an environment, and the setting that brings that into each checkout. */
export function pythonOf({ has }: Project): { python: string; link?: string[] } {
  const venv = [".venv", "venv"].find((folder) => has(`${folder}/bin/python`));
  // With no environment, nothing has installed the package that lies in src/.
  const path = has("src") && !has("src/__init__.py") ? "PYTHONPATH=src " : "";
  return venv ? { python: `${venv}/bin/python`, link: [venv] } : { python: `${path}python3` };
}

/** Vite's usual loader of its configuration writes into node_modules, which is linked read-only. */
export const VITEST_FLAGS = "--configLoader runner --no-cache";

/**
 * The sandbox starts with no Go cache, and the standard library takes 20 s to compile. Where `readable` shows the owner's
 * cache, this makes a private one out of links to its entries. Go names an entry by its inputs, so none can be stale.
 */
export const GO_CACHE = `warm=$(XDG_CACHE_HOME= go env GOCACHE); export GOCACHE="$(mktemp -d)"; cp -Rs "$warm"/?? "$GOCACHE" 2>/dev/null;`;
