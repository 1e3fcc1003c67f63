import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../text/errors.ts";
import type { Env } from "./git/git.ts";
import { type Mounts, type Rule, rulesFor } from "./sandbox-rules.ts";
import { shortPathTo } from "./short-path.ts";

export type Sandbox = "bwrap" | "none";

export type { Mounts };

const BASE = [
  "--ro-bind",
  "/",
  "/",
  "--dev",
  "/dev",
  "--proc",
  "/proc",
  "--unshare-pid",
  "--unshare-ipc",
  "--die-with-parent",
  "--cap-drop",
  "ALL",
];
let rootsWords: string[] | undefined;

/**
 * Extra flags for root. Without a capability, root cannot turn address randomisation off, and Google Benchmark then
 * restarts itself for ever.
 */
function asRoot(): string[] {
  rootsWords ??=
    process.getuid?.() === 0 && spawnSync("bwrap", [...BASE, "--unshare-user", "true"]).status === 0
      ? ["--unshare-user"]
      : [];
  return rootsWords;
}

const ACCELERATORS = /^(nvidia.*|dri|kfd|dxg|accel.*|infiniband)$/;

export const NAMESPACE_REMEDY =
  "To allow them on Ubuntu: sudo apt install apparmor-profiles && sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict. In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined";

/** Why bubblewrap cannot be used here, if it cannot. */
export function sandboxProblem(): string | undefined {
  if (process.platform !== "linux") return "bubblewrap runs only on Linux";
  const probe = spawnSync("bwrap", [...BASE, "true"], { encoding: "utf8" });
  if (probe.error) return "bubblewrap (bwrap) is not installed";
  if (probe.status === 0) return undefined;
  const problem = `bubblewrap does not work here (${probe.stderr.trim()})`;
  return /namespace|uid map|not permitted|permission denied/i.test(probe.stderr)
    ? `${problem}: user namespaces are blocked. ${NAMESPACE_REMEDY}`
    : problem;
}

/** Chooses the sandbox. If the run has `secrets` to hide, it goes without one only when the user has asked for that. */
export function chooseSandbox(setting: Sandbox | "auto", secrets = false): { sandbox: Sandbox; why?: string } {
  const why = setting === "none" ? "the setting sandbox is none" : sandboxProblem();
  if (why && secrets && setting === "auto")
    throw new UsageError(
      `hidden and holdout need the sandbox, but ${why}. Mend that, or set sandbox to none and accept that lanes can read them.`,
    );
  if (why && setting === "bwrap") {
    throw new UsageError(`sandbox is bwrap, but ${why}. Install it, or set sandbox to auto to run without.`);
  }
  return why ? { sandbox: "none", why } : { sandbox: "bwrap" };
}

function mountWords(rule: Rule): string[] {
  const { path } = rule;
  switch (rule.access) {
    case "read":
      return ["--ro-bind-try", path, path];
    case "write":
      return ["--bind", rule.source, path];
    case "link":
      return ["--symlink", rule.source, path];
    default:
      return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  }
}

/** The command line to put before a program, so that it runs in the sandbox. */
export function sandboxArgs(sandbox: Sandbox, mounts: Mounts): string[] {
  if (sandbox === "none") return [];
  const rules = rulesFor(mounts);
  const devices = mounts.noGpus ? [] : readdirSync("/dev").filter((name) => ACCELERATORS.test(name));
  return [
    "bwrap",
    ...BASE,
    ...asRoot(),
    ...(mounts.offline ? ["--unshare-net"] : []),
    ...devices.flatMap((name) => ["--dev-bind", `/dev/${name}`, `/dev/${name}`]),
    ...rules.flatMap(mountWords),
    ...rules.flatMap(({ access, path }) => (access === "view" ? ["--remount-ro", path] : [])),
    "--",
  ];
}

/** Points temporary files, and in the sandbox the usual caches too, at a private folder. */
export function privateTempEnv(sandbox: Sandbox, temp: string): Env {
  if (sandbox === "none") return { TMPDIR: shortPathTo(temp) };
  const cache = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
  return {
    TMPDIR: "/tmp",
    XDG_CACHE_HOME: "/tmp/.cache",
    npm_config_cache: "/tmp/.cache/npm",
    // Downloaded models are large and only read, so they stay where they are.
    HF_HOME: process.env.HF_HOME ?? join(cache, "huggingface"),
    TORCH_HOME: process.env.TORCH_HOME ?? join(cache, "torch"),
  };
}
