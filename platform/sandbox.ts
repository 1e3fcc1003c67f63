import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../text/errors.ts";
import type { Env } from "./git/git.ts";
import { shortPathTo } from "./short-path.ts";

export type Sandbox = "bwrap" | "none";

export interface Mounts {
  /** Stands in for /tmp. */
  temp: string;
  /** Writable, unless they lie in something hidden. */
  shared: string[];
  hidden: string[];
  /** Writable, even inside something hidden. */
  own: string[];
  readOnly: string[];
  /** Commands, paths and variables. What they name under the real /tmp stays readable. */
  mentions: (string | undefined)[];
  /** Leaves the GPUs' device files out. */
  noGpus?: boolean;
  /** Hidden even inside what is writable or read-only. */
  masked?: string[];
  /** Leaves it a loopback of its own, and no other network. */
  offline?: boolean;
}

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

function existing(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
}

function namedInTemp(mentions: Mounts["mentions"]): string[] {
  const text = mentions.join("\n");
  if (!text.includes("/tmp/")) return [];
  return readdirSync("/tmp")
    .map((name) => `/tmp/${name}`)
    .filter((path) => text.includes(path));
}

/** The command line to put before a program, so that it runs in the sandbox. */
export function sandboxArgs(sandbox: Sandbox, mounts: Mounts): string[] {
  if (sandbox === "none") return [];
  const mount = (flag: string, paths: string[]): string[] => paths.flatMap((path) => [flag, path, path]);
  const cover = (paths: string[]): string[] =>
    existing(paths).flatMap((path) =>
      statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path],
    );
  const devices = mounts.noGpus ? [] : readdirSync("/dev").filter((name) => ACCELERATORS.test(name));
  return [
    "bwrap",
    ...BASE,
    ...asRoot(),
    ...(mounts.offline ? ["--unshare-net"] : []),
    ...mount(
      "--dev-bind",
      devices.map((name) => `/dev/${name}`),
    ),
    ...["--bind", mounts.temp, "/tmp"],
    ...mount("--ro-bind-try", namedInTemp([...mounts.mentions, ...mounts.hidden])),
    ...mount("--bind", existing(mounts.shared)),
    ...cover(mounts.hidden),
    ...mount("--bind", existing([mounts.temp, ...mounts.own])),
    ...mount("--ro-bind", existing(mounts.readOnly)),
    ...cover(mounts.masked ?? []),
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
