import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isWithin } from "../platform/files.ts";
import type { Sandbox } from "../platform/sandbox.ts";
import { type Mounts, type Rule, realPath, ruleAt } from "../platform/sandbox-rules.ts";
import { listSome, oneLine } from "../text/words.ts";

// Reads a failed command's output for signs that pfc itself kept something from it.

export interface Confined {
  sandbox: Sandbox;
  wrapper: string[];
  mounts: Mounts;
  rules: Rule[];
  /** The names of the variables that the command did not get. */
  withheld: string[];
}

export interface RefusedWrite {
  advice: string;
  /** The folder that `writable` could open. Unset where pfc keeps the path read-only on purpose. */
  folder?: string;
}

const REFUSAL = { bwrap: /read-only file system.{0,300}/i, seatbelt: /operation not permitted.{0,300}/i };
/** Some tools name the path a few lines before the system's error. */
const LOOK_BACK = 400;
const NO_LOGIN =
  /\b(401|403|E401|ENEEDAUTH)\b|unauthori[sz]ed|authenticat|credential|api[ _-]?key|not logged in|\(publickey|could not read username/i;

/** The words of `text` that are absolute paths, or quoted relative ones. */
function pathsIn(text: string): string[] {
  return [...text.matchAll(/(?<![\w:/.])\/(?=[\w.])[^\s'"`‘’:,()\\]+|(?<=['"`‘])[\w.-]+\/[^\s'"`‘’\\]+/g)].map(
    ([path]) => path,
  );
}

/** The nearest folder that exists, short of the root. */
function existingFolder(path: string): string {
  const real = realPath(path);
  if (dirname(path) === "/") return real ?? path;
  return real && statSync(real).isDirectory() ? real : existingFolder(dirname(path));
}

export function refusedWrite(
  { sandbox, mounts, rules }: Confined,
  output: string,
  cwd: string,
): RefusedWrite | undefined {
  const refusal = sandbox !== "none" && REFUSAL[sandbox].exec(output);
  if (!refusal) return undefined;
  const text = output.slice(Math.max(0, refusal.index - LOOK_BACK), refusal.index + refusal[0].length);
  const path = resolve(cwd, pathsIn(text).at(-1) ?? ".");
  const folder = existingFolder(path);
  const { access = "read" } = ruleAt(rules, realPath(path) ?? folder) ?? {};
  if (access === "write") return undefined;
  const refused = `The sandbox refused a write to ${oneLine(path, 300)}.`;
  const kept = [...mounts.readOnly, ...mounts.hidden, ...(mounts.views ?? []).map(({ at }) => at)];
  // The home itself is writable, so a refusal there is for one of the files that it shows.
  if (
    ruleAt(rules, folder)?.access === "empty" ||
    kept.some((one) => isWithin(realPath(one) ?? one, realPath(path) ?? folder))
  )
    return { advice: `${refused} pfc keeps that path read-only. Write in the checkout or in $TMPDIR instead.` };
  return {
    folder,
    advice: `${refused} Write in the checkout, $TMPDIR or $HOME, or have the owner add ${folder} to the setting writable.`,
  };
}

/** The paths in `output` that exist, and that the setting `readable` would show. */
function unseenPaths({ mounts, rules }: Confined, output: string): string[] {
  const secret = [...mounts.hidden, ...(mounts.masked ?? [])];
  const isLeftOut = (path: string): boolean => {
    const rule = ruleAt(rules, path);
    const isBare = rule?.access === "empty" || rule?.access === "view";
    return isBare ? !rules.some((one) => isWithin(path, one.path)) : rule?.access === "hide" || rule?.access === "copy";
  };
  return [...new Set(pathsIn(output))].filter(
    (path) => path.startsWith("/") && existsSync(path) && !secret.some((one) => isWithin(one, path)) && isLeftOut(path),
  );
}

/** What to say of a failure that a withheld variable or a hidden file may explain. */
export function withheldAdvice(confined: Confined, output: string): string | undefined {
  const words = new Set(output.match(/\w+/g));
  const [names, paths] = [confined.withheld.filter((name) => words.has(name)), unseenPaths(confined, output)];
  const variables = (some: string[]): string =>
    `pfc withheld ${listSome(some)}. To pass a variable on, name it in the setting pass_env.`;
  if (names.length > 0) return variables(names);
  if (paths.length > 0)
    return `The sandbox hides ${listSome(paths, 3)}. To show a path, name it in the setting readable.`;
  if (!NO_LOGIN.test(output)) return undefined;
  const parts = [
    confined.withheld.length > 0 && variables(confined.withheld),
    confined.sandbox !== "none" &&
      "The sandbox hides the logins in the home. To show one, name it in the setting readable.",
  ];
  return parts.filter(Boolean).join(" ") || undefined;
}
