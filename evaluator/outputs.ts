import { createReadStream, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Channel } from "../machine/environment.ts";
import { makeAccessible, walk } from "../platform/files.ts";
import type { Outputs } from "../receipts/statement.ts";
import { messageOf } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";

// What an evaluator leaves in PFC_OUT.

/** A receipt lists each one. */
const MOST_FILES = 200;
const MOST_NAMED = 20;

/** Hands the files of `dir` to the server, smallest first, as far as `bytes` allow. No link is followed. */
export async function keepOutputs(dir: string, bytes: number, keep: Channel["keep"]): Promise<Outputs | undefined> {
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory() || readdirSync(dir).length === 0) return undefined;
  await makeAccessible(dir);
  const found = [...walk(dir)]
    .filter(({ stats }) => !stats.isDirectory())
    .sort((one, other) => one.stats.size - other.stats.size);
  const [files, left]: [Outputs["files"], string[]] = [[], []];
  let room = bytes;
  for (const { path, stats } of found) {
    const why = [
      !stats.isFile() && "it is a link, or no plain file",
      files.length >= MOST_FILES && `only ${MOST_FILES} files are kept`,
      stats.size > room && "it does not fit in outputs_limit_mb",
    ].find(Boolean);
    const stored =
      why ||
      (await keep(createReadStream(join(dir, path))).catch(
        (error: unknown) => `it could not be stored: ${messageOf(error)}`,
      ));
    if (typeof stored === "string") left.push(`${oneLine(path)}: ${oneLine(stored)}`);
    else files.push({ path, bytes: stored.bytes, sha256: stored.id });
    room -= typeof stored === "string" ? 0 : stored.bytes;
  }
  const more = left.length > MOST_NAMED ? [`and ${left.length - MOST_NAMED} more`] : [];
  return {
    files: files.sort((one, other) => one.path.localeCompare(other.path)),
    left_out: [...left.slice(0, MOST_NAMED), ...more],
  };
}
