import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeAtomically } from "../platform/files.ts";
import { sha256 } from "../platform/sha256.ts";

/** Writes a file for commands to read, alone in a folder under the worker's `dir`, where none of them can change it. */
export function storedFile(dir: string, name: string, content: string): string {
  const path = join(dir, "shown", sha256(name + content).slice(0, 16), name);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  writeAtomically(path, content);
  return path;
}
