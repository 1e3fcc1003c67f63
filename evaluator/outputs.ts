import { isUtf8 } from "node:buffer";
import { createReadStream, lstatSync, readdirSync, type Stats } from "node:fs";
import type { Channel } from "../machine/environment.ts";
import { makeAccessible } from "../platform/files.ts";
import type { Outputs } from "../receipts/statement.ts";
import { messageOf } from "../text/errors.ts";
import { showBytes } from "../text/units.ts";
import { oneLine } from "../text/words.ts";

// What an evaluator leaves in PFC_OUT.

/** A receipt lists each one. */
const MOST_FILES = 5000;
const MOST_NAMED = 20;

interface Found {
  /** The name in the receipt. Bytes that are not UTF-8 are written as in a URL. */
  path: string;
  file: Buffer;
  stats: Stats;
}

function readable(name: Buffer): string {
  const escaped = (char: string): string => `%${char.charCodeAt(0).toString(16).toUpperCase()}`;
  return isUtf8(name) ? name.toString() : name.toString("latin1").replace(/[\x80-\xff]/g, escaped);
}

function filesIn(dir: Buffer, prefix = ""): Found[] {
  return readdirSync(dir, "buffer").flatMap((name) => {
    const [path, file] = [prefix + readable(name), Buffer.concat([dir, Buffer.from("/"), name])];
    const stats = lstatSync(file);
    return stats.isDirectory() ? filesIn(file, `${path}/`) : [{ path, file, stats }];
  });
}

/**
 * Hands the files of `dir` to the server, as far as `bytes` allow. The largest go first, since a model is worth more
 * than the logs beside it. No link is followed.
 */
export async function keepOutputs(dir: string, bytes: number, keep: Channel["keep"]): Promise<Outputs | undefined> {
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory() || readdirSync(dir).length === 0) return undefined;
  await makeAccessible(dir);
  const found = filesIn(Buffer.from(dir)).sort((one, other) => other.stats.size - one.stats.size);
  const [files, left]: [Outputs["files"], string[]] = [[], []];
  let [room, lost] = [bytes, 0];
  for (const { path, file, stats } of found) {
    const why = [
      !stats.isFile() && "it is a link, or no plain file",
      files.length >= MOST_FILES && `only the ${MOST_FILES} largest files are kept`,
      stats.size > room && `its ${showBytes(stats.size)} do not fit in outputs_limit_mb`,
    ].find(Boolean);
    const stored =
      why ||
      (await keep(createReadStream(file)).catch((error: unknown) => `it could not be stored: ${messageOf(error)}`));
    if (typeof stored === "string") {
      left.push(`${oneLine(path)}: ${oneLine(stored)}`);
      lost += Number(stats.isFile());
    } else {
      files.push({ path, bytes: stored.bytes, sha256: stored.id });
      room -= stored.bytes;
    }
  }
  const more = left.length > MOST_NAMED ? [`and ${left.length - MOST_NAMED} more`] : [];
  return {
    files: files.sort((one, other) => one.path.localeCompare(other.path)),
    left_out: [...left.slice(0, MOST_NAMED), ...more],
    ...(lost > 0 && { lost }),
  };
}
