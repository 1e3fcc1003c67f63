import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { isWithin } from "../platform/files.ts";
import type { Env } from "../platform/git/git.ts";
import { type Home, type Mounts, realPath } from "../platform/sandbox-rules.ts";
import { withoutLogins } from "./credentials.ts";
import * as paths from "./home-paths.ts";
import { namedUnder } from "./mentions.ts";
import { isTracked } from "./own-sources.ts";
import { storedFile } from "./stored-file.ts";

// The home that a command gets. It starts empty, and shows the real one's toolchains and plain folders. Credentials lie
// in countless dot files, so those are left out unless pfc knows them as a toolchain or the owner names them.

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Those of a home's paths that exist: at their usual place, or where a variable has moved them. */
function located(home: string, names: string[]): string[] {
  const moves = Object.entries(paths.MOVED_BY).filter(([, variable]) => process.env[variable]?.startsWith("/"));
  return names
    .flatMap((name) => [
      join(home, name),
      ...moves
        .filter(([usual]) => `${name}/`.startsWith(`${usual}/`))
        .map(([usual, variable]) => process.env[variable] + name.slice(usual.length)),
    ])
    .filter(existsSync);
}

/** What a program needs beside itself: ~/.tool for ~/.tool/bin/run. */
function installationOf(path: string): string {
  return /^.*?\/node_modules(?=\/|$)|^.*(?=\/(bin|shims)(\/|$))/.exec(path)?.[0] ?? path;
}

const onPath = new Map<string, string[]>();

/** Where PATH's folders really are, and where the symlinks in those of the home lead. */
function programsOn(PATH: string, home: string): string[] {
  const targets = (folder: string): string[] =>
    entriesOf(folder)
      .flatMap((entry) => (entry.isSymbolicLink() && realPath(join(folder, entry.name))) || [])
      .map(dirname);
  const find = (): string[] => {
    const folders = PATH.split(delimiter).flatMap((folder) => realPath(folder) ?? []);
    return [...new Set([...folders, ...folders.filter((folder) => isWithin(home, folder)).flatMap(targets)])];
  };
  return onPath.get(PATH) ?? onPath.set(PATH, find()).get(PATH) ?? [];
}

function namedIn(home: string, mentions: Mounts["mentions"]): string[] {
  const isMixed = (path: string): boolean => path === home || paths.MIXED.some((name) => path === join(home, name));
  return [...new Set([home, homedir()])]
    .flatMap((name) => namedUnder(name, mentions).map((path) => home + path.slice(name.length)))
    .flatMap((path) => [installationOf(path), path].find((one) => isWithin(home, one) && !isMixed(one)) ?? []);
}

function plainFolders(home: string): string[] {
  return entriesOf(home)
    .filter(({ name }) => !name.startsWith(".") && !paths.MIXED.includes(name) && !paths.PRIVATE_FOLDER.test(name))
    .filter((entry) => entry.isDirectory() || (entry.isSymbolicLink() && realPath(join(home, entry.name)) !== home))
    .map(({ name }) => join(home, name));
}

/** Each settings file that holds a login, with a copy that holds none. */
function cleanCopies(files: string[], env: Env, workerDir: string): Home["copies"] {
  return files.flatMap((path) => {
    const text = statSync(path).isFile() ? readFileSync(path, "utf8") : "";
    const clean = withoutLogins(text, env);
    return clean === text ? [] : [{ path, source: storedFile(workerDir, "settings", clean) }];
  });
}

/** A .env may also be a virtual environment, or a file of a project that Git tracks. */
function isOwnFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile() && !isTracked(dirname(path), path);
}

export interface HomeNeeds {
  /** The variables that the command gets. */
  env: Env;
  mentions: Mounts["mentions"];
  /** Further paths to hide as credentials. */
  credentials: string[];
  /** Paths to show as they are, credentials included. */
  opened: string[];
  workerDir: string;
}

export function homeFor({ env, mentions, credentials: more, opened, workerDir }: HomeNeeds): Home {
  const home = realPath(homedir()) ?? homedir();
  const { PATH = "", XDG_RUNTIME_DIR: sockets } = process.env;
  const isShut = (path: string): boolean => !opened.some((one) => isWithin(one, path));
  const known = [...located(home, paths.CREDENTIALS), ...more];
  const named = namedIn(home, [...mentions, ...programsOn(PATH, home)]).filter(
    (path) => !known.some((one) => isWithin(one, path)),
  );
  const [plain, stores, settings] = [plainFolders(home), located(home, paths.STORES), located(home, paths.SETTINGS)];
  const tools = [...located(home, paths.TOOLCHAINS), ...named];
  const logins = [...new Set([...stores, ...tools.filter((path) => path.includes("/."))])].flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => !entry.isDirectory() && paths.LOGIN_FILE.test(entry.name))
      .map(({ name }) => join(folder, name)),
  );
  const credentials = [
    ...known,
    ...logins,
    ...plain.map((folder) => join(folder, ".env")).filter(isOwnFile),
    // The sockets of the keyring and of ssh's and GnuPG's agents, and what a container's engine provides.
    ...(sockets ? [sockets] : []),
    ...["/run/secrets", "/var/run/secrets"],
  ];
  return {
    dir: home,
    // fnm puts its folder for PATH among the sockets.
    shown: [...plain, ...tools, ...settings, ...(sockets ? namedUnder(sockets, [PATH]) : []), ...opened],
    stores,
    credentials: credentials.filter((path) => existsSync(path) && isShut(path) && !isWithin(path, home)),
    copies: cleanCopies(settings.filter(isShut), env, workerDir),
    blank: storedFile(workerDir, "blank", ""),
  };
}
