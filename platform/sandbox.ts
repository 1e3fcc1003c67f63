import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../text/errors.ts";
import type { Env } from "./git/git.ts";
import { bwrapWords } from "./sandbox-bwrap.ts";
import { type Mounts, type Rule, rulesFor } from "./sandbox-rules.ts";
import { seatbeltWords } from "./sandbox-seatbelt.ts";
import { shortPathTo } from "./short-path.ts";

export type Sandbox = "bwrap" | "seatbelt" | "none";

export type { Mounts };

/** The sandbox that this system would have. */
const NATIVE = process.platform === "darwin" ? "seatbelt" : "bwrap";

export const SANDBOX_NAMES = { bwrap: "bubblewrap", seatbelt: "Seatbelt" } as const;

const NAMESPACE_REMEDY =
  "To allow them on Ubuntu: sudo apt install apparmor-profiles && sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict. In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined";

/** The command line to put before a program, so that it runs in the sandbox. */
export function sandboxArgs(sandbox: Sandbox, mounts: Mounts, rules?: Rule[]): string[] {
  if (sandbox === "none") return [];
  return (sandbox === "bwrap" ? bwrapWords : seatbeltWords)(rules ?? rulesFor(mounts), mounts);
}

const TRIAL = 'cat "$1/hidden/secret" "$1/shown/text"; echo >"$1/shown/written"; echo >"$1/hidden/own/written"';

/** Tries a read and a write that the sandbox must refuse, and one of each that it must allow. */
function trialProblem(dir: string): string | undefined {
  const at = (path: string): string => join(dir, path);
  for (const folder of ["temp", "shown", "hidden/own"]) mkdirSync(at(folder), { recursive: true });
  writeFileSync(at("hidden/secret"), "secret");
  writeFileSync(at("shown/text"), "text");
  const mounts = { temp: at("temp"), shared: [], hidden: [at("hidden")], own: [at("hidden/own")], readOnly: [] };
  const [program = "", ...words] = sandboxArgs(NATIVE, { ...mounts, mentions: [dir] });
  const { error, stdout, stderr } = spawnSync(program, [...words, "/bin/sh", "-c", TRIAL, "sh", dir], {
    cwd: "/",
    encoding: "utf8",
  });
  const name = SANDBOX_NAMES[NATIVE];
  if (error) return `${name} (${program}) is not installed. Install it with your system's package manager`;
  if (stdout.includes("secret")) return `${name} let a command read a hidden file`;
  if (existsSync(at("shown/written"))) return `${name} let a command write outside its own folder`;
  if (stdout === "text" && existsSync(at("hidden/own/written"))) return undefined;
  const problem = `${name} does not work here (${stderr.trim()})`;
  return NATIVE === "bwrap" && /namespace|uid map|not permitted|permission denied/i.test(stderr)
    ? `${problem}: user namespaces are blocked. ${NAMESPACE_REMEDY}`
    : problem;
}

/** Why this system's sandbox cannot be used, if it cannot. */
export function sandboxProblem(): string | undefined {
  const dir = mkdtempSync(join(tmpdir(), "pfc-"));
  try {
    return trialProblem(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

/** Whether the owner of this machine accepts that `sandbox: auto` goes on with none, as in a container of its own. */
export function allowsUnconfined(): boolean {
  return process.env.PFC_ALLOW_UNCONFINED === "1";
}

/** Chooses the sandbox. Going without one must be the owner's choice, and with `secrets` to hide, that of this run. */
export function chooseSandbox(setting: "auto" | "bwrap" | "none", secrets = false): { sandbox: Sandbox; why?: string } {
  if (setting === "none") return { sandbox: "none", why: "the setting sandbox is none" };
  const why = setting === "bwrap" && NATIVE !== "bwrap" ? "bubblewrap runs only on Linux" : sandboxProblem();
  if (!why) return { sandbox: NATIVE };
  if (setting === "bwrap") throw new UsageError(`sandbox is bwrap, but ${why}.`);
  if (secrets)
    throw new UsageError(
      `hidden and holdout need the sandbox, but ${why}. Mend that, or set sandbox to none and accept that lanes can read them.`,
    );
  if (allowsUnconfined()) return { sandbox: "none", why };
  throw new UsageError(
    `There is no sandbox, because ${why}.\nWithout one, agents and their code run as you, and can read and change all your files. To accept that, set sandbox: none (-p sandbox=none), or for this whole machine PFC_ALLOW_UNCONFINED=1.`,
  );
}

/** Points temporary files, and in the sandbox the usual caches too, at a private folder. */
export function privateTempEnv(sandbox: Sandbox, temp: string): Env {
  if (sandbox === "none") return { TMPDIR: shortPathTo(temp) };
  const own = sandbox === "bwrap" ? "/tmp" : shortPathTo(temp);
  const cache = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
  return {
    TMPDIR: own,
    XDG_CACHE_HOME: `${own}/.cache`,
    npm_config_cache: `${own}/.cache/npm`,
    // Downloaded models are large and only read, so they stay where they are.
    HF_HOME: process.env.HF_HOME ?? join(cache, "huggingface"),
    TORCH_HOME: process.env.TORCH_HOME ?? join(cache, "torch"),
  };
}
