import * as z from "zod";

/** A run without `strict` knows only these. */
export const FIRST_TOOLS = [
  "go",
  "google-benchmark",
  "pytest-benchmark",
  "hyperfine",
  "criterion",
  "jmh",
  "vitest",
] as const;

/** The benchmark tools that have a reader. A signed policy names one, so a name never changes. */
export const SuiteTool = z.enum([
  ...FIRST_TOOLS,
  "libtest",
  "divan",
  "iai",
  "gungraun",
  "pyperf",
  "benchmark-js",
  "catch2",
  "benchmark-dotnet",
  "dart",
]);
export type SuiteTool = z.infer<typeof SuiteTool>;
