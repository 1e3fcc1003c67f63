import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { innerPaths, isWithin } from "../platform/files.ts";
import { SANDBOX_NAMES, type Sandbox } from "../platform/sandbox.ts";
import { realPath } from "../platform/sandbox-rules.ts";
import type { Workspace } from "../run/events.ts";
import { hostsOf, type Settings } from "../settings/settings.ts";
import { Refusal } from "../text/errors.ts";
import { listSome } from "../text/words.ts";
import { variablesFor } from "./confinement.ts";

// What doctor and the start of a run say of the sandbox.

export function sandboxText(sandbox: Exclude<Sandbox, "none">): string {
  return `${SANDBOX_NAMES[sandbox]} works: it refused a read and a write that it must refuse`;
}

/** The names of what turns and evaluations will not get. */
export function withheldText(settings: Settings, hasSandbox: boolean): string {
  const names = Object.keys(variablesFor(settings, (name) => settings.eval_env.includes(name)).withheld).sort();
  const variables =
    names.length > 0
      ? `Withheld, except from an agent that logs in with one: ${listSome(names, 100)}. To pass one on: pass_env.`
      : "No variable is withheld.";
  const files = hasSandbox
    ? "The home's logins and other dot files are hidden, apart from toolchains. To show one: readable."
    : "With no sandbox, no file is hidden.";
  return `${variables} ${files}`;
}

/** Says where evaluations run with no sandbox although this machine may have one. */
export function unconfinedPlace(settings: Settings): string | undefined {
  if (settings.eval_on.includes("slurm"))
    return "there is no sandbox in a Slurm job. Evaluations run as you, and could read the signing key. Receipts say so.";
  const hosts = settings.image ? [] : hostsOf(settings);
  return hosts.length > 0
    ? `there is no sandbox on ${listSome(hosts)}. Evaluations run there as your ssh user, with all its files. To confine them, set image. Receipts say so.`
    : undefined;
}

/**
 * npm links a project's own packages into node_modules. Only bubblewrap can make those links lead into a checkout, so
 * elsewhere every change would be measured on the owner's files.
 */
export function requireOwnPackages({ dir, root }: Workspace, settings: Settings, sandbox: Sandbox): void {
  if (sandbox === "bwrap" && !settings.eval_on.includes("slurm")) return;
  for (const link of innerPaths(settings.link).filter((path) => basename(path) === "node_modules")) {
    const inside = (folder: string): string[] =>
      existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
    const own = inside(join(dir, link))
      .flatMap((path) => (basename(path).startsWith("@") ? inside(path) : [path]))
      .flatMap((path) => realPath(path) ?? [])
      .filter((path) => isWithin(root, path) && !path.slice(root.length).includes("/node_modules/"));
    if (own.length > 0)
      throw new Refusal(
        `link names ${link}, which leads to your own ${listSome(own, 3)}. Changes there would not be measured. Take it out of link, and install in each checkout: --setup "npm ci"`,
      );
  }
}
