import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { storeByHash } from "../../platform/hashed-files.ts";
import { sha256OfFile } from "../../platform/sha256.ts";
import { LIMITS } from "../../settings/limits.ts";
import { NotFound, Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import type { RunFolder } from "./folder.ts";

/** Stores a file under its SHA-256, which is its id. */
export function putArtifact(folder: RunFolder, content: Readable): Promise<{ id: string; bytes: number }> {
  const limit = { bytes: LIMITS.artifact, refusal: "The artifact is over the limit of 64 MiB." };
  return storeByHash(content, folder.artifacts, limit, (id) => join(folder.artifacts, id));
}

/** The path of an artifact, once it has been hashed again. */
export async function checkedArtifact(folder: RunFolder, id: string): Promise<string> {
  const path = join(folder.artifacts, id);
  if (!/^[0-9a-f]{64}$/.test(id) || !existsSync(path))
    throw new NotFound(`There is no artifact ${oneLine(id, 80)}. An id is what pfc artifact put printed.`);
  if ((await sha256OfFile(path)) !== id)
    throw new Refusal(`The hash of artifact ${id} has changed since it was stored. Put the file again.`);
  return path;
}
