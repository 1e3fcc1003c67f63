import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import type { Mounts, Rule } from "./sandbox-rules.ts";

// Linux's sandbox: bubblewrap, with a mount for each rule.

const BASE = [
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
  ...["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"],
];
const ACCELERATORS = /^(nvidia.*|dri|kfd|dxg|accel.*|infiniband)$/;

const tried = new Map<string, boolean>();

function works(words: string[]): boolean {
  const key = words.join(" ");
  if (!tried.has(key)) tried.set(key, spawnSync("bwrap", [...BASE, ...words, "true"]).status === 0);
  return tried.get(key) === true;
}

/**
 * Extra flags for root. Without a capability, root cannot turn address randomisation off, and Google Benchmark then
 * restarts itself for ever.
 */
function asRoot(): string[] {
  return process.getuid?.() === 0 && works(["--unshare-user"]) ? ["--unshare-user"] : [];
}

function mountWords(rule: Rule): string[] {
  const { path } = rule;
  const readOnly = ["--ro-bind-try", path, path];
  switch (rule.access) {
    case "read":
      return readOnly;
    case "store": {
      // An overlay needs a recent bubblewrap and kernel, and a file system that can lie under one.
      const overlay = ["--overlay-src", path, "--tmp-overlay", path];
      return works([...asRoot(), ...overlay]) ? overlay : readOnly;
    }
    case "write":
      return ["--bind", rule.source, path];
    case "copy":
      return ["--ro-bind", rule.source, path];
    case "link":
      return ["--symlink", rule.source, path];
    default:
      return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  }
}

export function bwrapWords(rules: Rule[], { noGpus, offline }: Mounts): string[] {
  const devices = noGpus ? [] : readdirSync("/dev").filter((name) => ACCELERATORS.test(name));
  return [
    ...["bwrap", ...BASE, ...asRoot()],
    ...(offline ? ["--unshare-net"] : []),
    ...devices.flatMap((name) => ["--dev-bind", `/dev/${name}`, `/dev/${name}`]),
    ...rules.flatMap(mountWords),
    ...rules.flatMap(({ access, path }) => (access === "view" ? ["--remount-ro", path] : [])),
    "--",
  ];
}
