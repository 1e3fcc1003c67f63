import { existsSync, lstatSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "./sha256.ts";

let links: string | undefined;

/** A short name for a folder, for as long as this process lives. A Unix socket's whole path may have only 103 bytes. */
export function shortPathTo(folder: string): string {
  // The system may have tidied /tmp during a long run.
  if (!links || !existsSync(links)) {
    const made = mkdtempSync("/tmp/pfc-");
    process.on("exit", () => rmSync(made, { recursive: true, force: true }));
    links = made;
  }
  for (const name of readdirSync(links)) if (!existsSync(join(links, name))) rmSync(join(links, name), { force: true });
  const link = join(links, sha256(folder).slice(0, 12));
  if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync(folder, link);
  return link;
}
