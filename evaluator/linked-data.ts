import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { pathFrom } from "../platform/files.ts";
import { listSome } from "../text/words.ts";

// A data set can be far too large to read at every evaluation.
const MOST_ENTRIES = 2000;
const MOST_BYTES = 8 * 1024 * 1024;

/** An evaluator that finds no data may still print a score, so this is checked around every command. */
export function requireLinks(home: string, links: string[], setting = "link"): void {
  const missing = links.filter((link) => !existsSync(pathFrom(home, link)));
  if (missing.length > 0)
    throw new Error(`${setting} names ${listSome(missing)}, which ${home} does not have now. Put it back`);
}

/**
 * A digest that changes when linked data does. It covers the contents of the first files, and the sizes and times of
 * the rest.
 */
export async function linkDigest(home: string, links: string[]): Promise<string> {
  const hash = createHash("sha256");
  const paths = [...links];
  let bytesLeft = MOST_BYTES;
  for (const path of paths) {
    const place = pathFrom(home, path);
    const stats = await stat(place).catch(() => undefined);
    hash.update(`${path}\0`);
    if (stats?.isDirectory()) {
      // Python writes its caches beside whatever it imports.
      const names = (await readdir(place).catch(() => [])).filter((name) => name !== "__pycache__").sort();
      hash.update(names.join("\0"));
      paths.push(...names.slice(0, Math.max(0, MOST_ENTRIES - paths.length)).map((name) => join(path, name)));
    } else if (stats?.isFile() && stats.size <= bytesLeft) {
      bytesLeft -= stats.size;
      hash.update(await readFile(place).catch(() => ""));
    } else if (stats?.isFile()) hash.update(`${stats.size} ${stats.mtimeMs}`);
  }
  return hash.digest("hex");
}
