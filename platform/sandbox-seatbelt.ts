import { mkdirSync, mkdtempSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { type Mounts, type Rule, ruleAt } from "./sandbox-rules.ts";

// macOS's sandbox: Seatbelt, through sandbox-exec. It allows and denies, and cannot show one path at another.
// Of the lines that match an access, the last decides. But a line for one operation outranks any line for a wildcard,
// so files are ruled by the wildcards alone.

const PROCESSES = [
  // Another process's variables hold its token.
  "(deny process-info* signal)",
  "(allow process-info* signal (target same-sandbox))",
  // Each of these has the system start a program outside the sandbox.
  "(deny appleevent-send lsopen job-creation)",
];

function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&")}"`;
}

function foldersAbove(path: string): string[] {
  return dirname(path) === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

/** A command can use a rule's path only if that is the very thing that the rule would show there. */
function grants(rule: Rule): { read: boolean; write: boolean } {
  const write = rule.access === "write" && rule.source === rule.path;
  return { write, read: write || rule.access === "read" || rule.access === "store" };
}

function linesFor(rule: Rule, offline: boolean): string[] {
  if (rule.access === "link") return [`(allow file-read* (literal ${quoted(rule.path)}))`];
  const { read, write } = grants(rule);
  const verb = (allowed: boolean): string => (allowed ? "allow" : "deny");
  const below = `(subpath ${quoted(rule.path)})`;
  return [
    `(${verb(read)} file-read* ${below})`,
    `(${verb(write)} file-write* ${below})`,
    `(${verb(offline ? write : read)} network-outbound (remote unix-socket ${below}))`,
  ];
}

/** `rules` must have each folder before what is in it. */
export function seatbeltProfile(rules: Rule[], offline: boolean): string {
  const copies = rules.flatMap((rule) => (rule.access === "copy" ? [rule.source] : []));
  const above = (paths: string[]): string[] => [...new Set(paths.flatMap(foldersAbove))];
  const outer = (folder: string): ReturnType<typeof grants> =>
    grants(ruleAt(rules, folder) ?? { access: "read", path: "/" });
  // Resolving a path looks at each folder above it.
  const passed = above([...copies, ...rules.filter((rule) => grants(rule).read).map(({ path }) => path)]);
  // Renaming a folder would carry what is in it away from its rule.
  const pinned = above(rules.filter((rule) => !grants(rule).write).map(({ path }) => path));
  return [
    "(version 1)",
    "(allow default)",
    ...PROCESSES,
    // The loopback is the machine's own here, so it goes too.
    ...(offline ? ["(deny network-outbound)", "(deny network-inbound (local ip))"] : []),
    "(deny file-write*)",
    '(allow file-write* (subpath "/dev"))',
    ...rules.flatMap((rule) => linesFor(rule, offline)),
    ...[...new Set(copies)].map((path) => `(allow file-read* (literal ${quoted(path)}))`),
    ...passed.filter((path) => !outer(path).read).map((path) => `(allow file-read* (literal ${quoted(path)}))`),
    ...pinned.filter((path) => outer(path).write).map((path) => `(deny file-write* (literal ${quoted(path)}))`),
  ].join("\n");
}

/** Makes a home in `temp`, with a symlink to each thing that the rules show of the real one. */
function linkedHome(rules: Rule[], real: string, temp: string): string {
  const home = mkdtempSync(join(temp, "home-"));
  for (const rule of rules) {
    if (rule.path === real || ruleAt(rules, dirname(rule.path))?.path !== real || rule.access === "hide") continue;
    const link = join(home, relative(real, rule.path));
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync("source" in rule ? rule.source : rule.path, link);
  }
  return home;
}

export function seatbeltWords(rules: Rule[], { home, temp, offline = false }: Mounts): string[] {
  return [
    ...["/usr/bin/sandbox-exec", "-p", seatbeltProfile(rules, offline)],
    ...(home ? ["/usr/bin/env", `HOME=${linkedHome(rules, home.dir, temp)}`] : []),
  ];
}
