import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "./files.ts";

// What a command may see and write, first as its callers say it and then as one rule for each path.

/** Shows the folder `from` at the path `at`, in place of what is there. */
export interface View {
  at: string;
  from: string;
  /** Paths under `at` that keep their own content, read-only. */
  kept: string[];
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
}

/** Holds for `path` and all below it, up to the next rule. Every path that no rule covers is read-only. */
export type Rule =
  | { access: "read" | "hide" | "empty"; path: string }
  | { access: "write" | "link" | "view"; path: string; source: string };

/** bubblewrap takes 9,000 arguments, and each link needs three. */
const MOST_LINKS = 2000;

function realPath(path: string): string | undefined {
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

/** The rules, with each folder before what is in it. */
export function rulesFor(mounts: Mounts): Rule[] {
  const real = (paths: string[] = []): string[] => paths.flatMap((path) => realPath(path) ?? []);
  const [masked, hidden] = [real(mounts.masked), real(mounts.hidden)];
  // Of two rules for one path, the later holds.
  const rules = new Map<string, Rule>();
  const add = (access: Rule["access"], paths: string[] = [], notIn: string[] = []): void => {
    for (const given of paths) {
      const path = realPath(given);
      if (!path || [...masked, ...notIn].some((folder) => isWithin(folder, path))) continue;
      rules.set(path, { access, path, source: path });
      if (given !== path && (access === "read" || access === "write") && !rules.has(given))
        rules.set(given, { access: "link", path: given, source: path });
    }
  };
  const temp = realPath("/tmp") ?? "/tmp";
  rules.set(temp, { access: "write", path: temp, source: mounts.temp });
  add("read", namedInTemp([...mounts.mentions, ...mounts.hidden]));
  for (const { at, from, kept } of mounts.views ?? []) {
    add("read", kept);
    for (const path of real([at])) rules.set(path, { access: "view", path, source: from });
  }
  add("write", mounts.shared, [...hidden, ...real(mounts.readOnly)]);
  add(
    "hide",
    hidden.filter((path) => rules.get(path)?.access !== "view"),
  );
  add("write", [mounts.temp, ...mounts.own]);
  add("read", mounts.readOnly);
  for (const path of masked) rules.set(path, { access: "hide", path });

  const isNeeded = ({ access, path }: Rule): boolean => {
    const outer = enclosing(rules, path);
    // Elsewhere the symlink itself is still there.
    if (access === "link")
      return outer !== undefined && (!["read", "write", "link"].includes(outer.access) || outer.path === temp);
    return access !== "read" || (outer !== undefined && outer.access !== "read");
  };
  const needed = [...rules.values()].filter(isNeeded);
  return needed
    .flatMap((rule) => (rule.access === "view" ? openView(rule, needed) : [rule]))
    .sort((one, other) => one.path.length - other.path.length);
}
