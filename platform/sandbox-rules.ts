import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "./files.ts";

// What a command may see and write, first as its callers say it and then as one rule for each path.

/** Shows the folder `from` at the path `at`, in place of what is there. */
export interface View {
  at: string;
  from: string;
  /** Paths under `at` that keep their own content, read-only. */
  kept: string[];
}

/** A home that starts empty. What a command writes there is thrown away. */
export interface Home {
  dir: string;
  /** Read-only, unless they lie in something hidden. */
  shown: string[];
  /** Shown too, and where the system can do that, with a layer for writes that is thrown away. */
  stores: string[];
  /** Hidden wherever they lie, unless another list names that very path. */
  credentials: string[];
  /** Files to show in place of others. */
  copies: { path: string; source: string }[];
  /** An empty file to show in place of a credential. Tools fail on a file that they may not open. */
  blank: string;
}

export interface Mounts {
  /** Stands in for /tmp. */
  temp: string;
  /** Writable, unless they lie in something hidden or read-only. */
  shared: string[];
  hidden: string[];
  /** Writable, even inside something hidden. */
  own: string[];
  readOnly: string[];
  /** Commands, paths and variables. What they name under the real /tmp stays readable. */
  mentions: (string | undefined)[];
  /** Leaves the GPUs' device files out. */
  noGpus?: boolean;
  /** Hidden, with everything in them, whatever else names them. */
  masked?: string[];
  /** Leaves it a loopback of its own, and no other network. */
  offline?: boolean;
  views?: View[];
  home?: Home;
}

/** Holds for `path` and all below it, up to the next rule. Every path that no rule covers is read-only. */
export type Rule =
  | { access: "read" | "store" | "hide" | "empty"; path: string }
  | { access: "write" | "copy" | "link" | "view"; path: string; source: string };

/** bubblewrap takes 9,000 arguments, and each link needs three. */
const MOST_LINKS = 2000;

export function realPath(path: string): string | undefined {
  return existsSync(path) ? realpathSync.native(path) : undefined;
}

function namedInTemp(mentions: Mounts["mentions"]): string[] {
  const text = mentions.join("\n");
  if (!text.includes("/tmp/")) return [];
  return readdirSync("/tmp")
    .map((name) => `/tmp/${name}`)
    .filter((path) => text.includes(path));
}

function enclosing(rules: Map<string, Rule>, path: string): Rule | undefined {
  return path === "/" ? undefined : (rules.get(dirname(path)) ?? enclosing(rules, dirname(path)));
}

/** The rule that holds for a path. */
export function ruleAt(rules: Rule[], path: string): Rule | undefined {
  return rules.findLast((rule) => `${path}/`.startsWith(`${rule.path}/`));
}

/** A link for each entry of `from`. A folder that holds a path with a rule of its own is linked entry by entry. */
function linksFor(at: string, from: string, ruled: string[]): Rule[] {
  if (!statSync(from, { throwIfNoEntry: false })?.isDirectory()) return [];
  const entries = readdirSync(from, { withFileTypes: true }).sort((a, b) => Number(a.isFile()) - Number(b.isFile()));
  return entries.slice(0, MOST_LINKS).flatMap((entry): Rule[] => {
    const [path, source] = [join(at, entry.name), join(from, entry.name)];
    if (ruled.includes(path)) return [];
    if (!ruled.some((one) => one.startsWith(`${path}/`))) return [{ access: "link", path, source }];
    return entry.isDirectory() ? linksFor(path, source, ruled) : [];
  });
}

/**
 * A checkout has a symlink to each linked path of the workspace. Mounted whole over the workspace, it would make those
 * symlinks lead to themselves. So a view with other rules inside it is made of links.
 */
function openView({ path, source }: { path: string; source: string }, rules: Rule[]): Rule[] {
  const inside = rules.map((rule) => rule.path).filter((one) => one.startsWith(`${path}/`));
  if (inside.length === 0) return [{ access: "write", path, source }];
  return [{ access: "view", path, source }, ...linksFor(path, source, inside)];
}

/** Without the rules that would change nothing, since each mount costs time at every command. */
function needed(rules: Map<string, Rule>, credentials: Set<Rule>): Rule[] {
  return [...rules.values()].filter((rule) => {
    const outer = enclosing(rules, rule.path);
    const isThere = !outer || ["read", "store"].includes(outer.access);
    const showsReal = isThere || (outer.access === "write" && outer.source === outer.path);
    if (credentials.has(rule)) return showsReal;
    // What stands in for /tmp outlasts one sandbox, and the next could not make the same link there again.
    if (rule.access === "link") return !showsReal && outer.access !== "link" && outer.access !== "write";
    return rule.access !== "read" || !isThere;
  });
}

/** The rules, with each folder before what is in it. */
export function rulesFor({ home, ...mounts }: Mounts): Rule[] {
  const real = (paths: string[] = []): string[] => paths.flatMap((path) => realPath(path) ?? []);
  const [masked, hidden, [temp = "/tmp"]] = [real(mounts.masked), real(mounts.hidden), real(["/tmp"])];
  // Of two rules for one path, the later holds.
  const rules = new Map<string, Rule>();
  const set = (rule: Rule): void => void rules.set(rule.path, rule);
  const add = (access: Rule["access"], paths: string[] = [], notIn: string[] = [], source?: string): void => {
    const shut = [...masked, ...notIn].map((folder) => `${folder}/`);
    for (const given of new Set(paths.map((path) => resolve(path)))) {
      const path = realPath(given);
      if (!path || shut.some((folder) => `${path}/`.startsWith(folder))) continue;
      set({ access, path, source: source ?? path });
      if (given !== path && !rules.has(given)) set({ access: "link", path: given, source: path });
    }
  };
  add("read", namedInTemp([...mounts.mentions, ...mounts.hidden]), hidden);
  if (home && home.dir !== "/" && existsSync(home.dir)) set({ access: "empty", path: home.dir });
  add("read", home?.shown, hidden);
  add("store", home?.stores, hidden);
  const credentials = new Set(
    real(home?.credentials).map(
      (path): Rule =>
        statSync(path).isDirectory() ? { access: "hide", path } : { access: "copy", path, source: home?.blank ?? "" },
    ),
  );
  for (const { kept } of mounts.views ?? []) add("read", kept);
  credentials.forEach(set);
  for (const { path, source } of home?.copies ?? []) add("copy", [path], hidden, source);
  set({ access: "write", path: temp, source: mounts.temp });
  for (const path of hidden.filter((one) => !masked.some((folder) => isWithin(folder, one))))
    set({ access: "hide", path });
  for (const { at, from } of mounts.views ?? []) add("view", [at], [], from);
  add("write", mounts.shared, [...hidden, ...real(mounts.readOnly)]);
  add("write", [mounts.temp, ...mounts.own]);
  add("read", mounts.readOnly);
  for (const path of masked) set({ access: "hide", path });

  const kept = needed(rules, credentials);
  return kept
    .flatMap((rule) => (rule.access === "view" ? openView(rule, kept) : [rule]))
    .sort((one, other) => one.path.length - other.path.length);
}
