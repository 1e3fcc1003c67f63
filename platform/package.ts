import { join } from "node:path";

/** A file of the built package. Every chunk of the program lies directly in dist/. */
export function bundled(...path: string[]): string {
  return join(import.meta.dirname, ...path);
}
