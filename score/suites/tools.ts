import * as z from "zod";

/** The benchmark tools that have a reader. A signed policy names one, so a name never changes. */
export const SuiteTool = z.enum([
  "go",
  "google-benchmark",
  "pytest-benchmark",
  "hyperfine",
  "criterion",
  "jmh",
  "vitest",
]);
export type SuiteTool = z.infer<typeof SuiteTool>;
