import { existsSync } from "node:fs";
import { pathFrom } from "../platform/files.ts";
import { listSome } from "../text/words.ts";

/** An evaluator that finds no data may still print a score, so this is checked around every command. */
export function requireLinks(home: string, links: string[], setting = "link"): void {
  const missing = links.filter((link) => !existsSync(pathFrom(home, link)));
  if (missing.length > 0)
    throw new Error(`${setting} names ${listSome(missing)}, which ${home} does not have now. Put it back`);
}
