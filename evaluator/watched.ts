import { statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import type { EvaluationOrder, Watched } from "../api/orders.ts";
import { wordsOf } from "../receipts/path-rules.ts";
import { type Policy, sealsEvaluator } from "../receipts/policy.ts";
import { linkDigest } from "./linked-data.ts";

// What an evaluation depends on beside its tree. When any of it changes, earlier scores no longer compare.

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? "file" : stats.isDirectory() ? "folder" : undefined;
  } catch {
    return undefined;
  }
}

/** The files outside a checkout that `command` names, as in `/srv/grade.sh` or `cd ~/grader && ./run`. They need not exist yet. */
export function outsideFiles(command: string, env: NodeJS.ProcessEnv = process.env): string[] {
  const words = wordsOf(command.replace(/>+\s*("[^"]*"|'[^']*'|[^\s;&|]+)/g, " ")).map((word) =>
    word.replace(/^~(?=\/)/, "$HOME").replace(/\$\{?(\w+)\}?/g, (whole, name: string) => env[name] ?? whole),
  );
  const outside = words.filter((word) => isAbsolute(word) && !/^\/(dev|proc|sys)(\/|$)/.test(word));
  const inFolders = outside
    .filter((word) => kindOf(word) === "folder")
    .flatMap((folder) => words.map((word) => join(folder, word)));
  return [
    ...new Set([
      ...outside.filter((path) => kindOf(path) !== "folder" && kindOf(dirname(path))),
      ...inFolders.filter((path) => kindOf(path) === "file"),
    ]),
  ];
}

const digests = new Map<string, { stamp: string; digest: string }>();

/**
 * Commands often name a large interpreter by its full path, so a file is hashed again only after it has been written.
 */
async function fileDigest(path: string): Promise<string> {
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`;
  const known = digests.get(path);
  const digest = known?.stamp === stamp ? known.digest : await linkDigest("/", [path]);
  digests.set(path, { stamp, digest });
  return digest;
}

/**
 * The digests of the linked data, and of the outside files that `setup` names. A cached build is valid only while these
 * stay the same.
 */
export function setupDigests({ link, setup }: Policy, home: string): Promise<[string, string]> {
  return Promise.all([linkDigest(home, setup ? link : []), linkDigest(home, outsideFiles(setup ?? ""))]);
}

/**
 * Takes the digests of what `order` depends on. Call the returned function after the evaluation, to take them again.
 */
export async function watch(
  { policy, holdout, command }: EvaluationOrder,
  home: string,
): Promise<() => Promise<Watched[]>> {
  const data = [...policy.link, ...(((holdout || sealsEvaluator(policy)) && policy.hidden) || [])];
  const commands = [policy.setup, ...(holdout ? [policy.holdout] : [policy.check, policy.eval])];
  const files = command ? [] : outsideFiles(commands.filter(Boolean).join("; "));
  const paths = [...(data.length > 0 ? [undefined] : []), ...files];
  const digestOf = (path: string | undefined): Promise<string> => (path ? fileDigest(path) : linkDigest(home, data));
  const before = await Promise.all(paths.map(async (path) => ({ path, before: await digestOf(path) })));
  return () => Promise.all(before.map(async (one) => ({ ...one, after: await digestOf(one.path) })));
}
