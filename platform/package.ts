import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A file of the built package. Every chunk of the program lies directly in dist/. */
export function bundled(...path: string[]): string {
  return join(dirname(fileURLToPath(import.meta.url)), ...path);
}
