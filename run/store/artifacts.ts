import { existsSync, mkdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeAtomically } from "../../platform/files.ts";
import { sha256 } from "../../receipts/policy.ts";
import { NotFound, Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import type { RunFolder } from "./folder.ts";

/** Stores a file under its SHA-256, which is its id. */
export function putArtifact(folder: RunFolder, content: Buffer): string {
  const id = sha256(content);
  mkdirSync(folder.artifacts, { recursive: true });
  writeAtomically(join(folder.artifacts, id), content);
  return id;
}

/** Reads an artifact, and hashes it again. */
export async function getArtifact(folder: RunFolder, id: string): Promise<Buffer> {
  const path = join(folder.artifacts, id);
  if (!/^[0-9a-f]{64}$/.test(id) || !existsSync(path))
    throw new NotFound(`There is no artifact ${oneLine(id, 80)}. An id is what pfc artifact put printed.`);
  const content = await readFile(path);
  if (sha256(content) !== id)
    throw new Refusal(`The hash of artifact ${id} has changed since it was stored. Put the file again.`);
  return content;
}
