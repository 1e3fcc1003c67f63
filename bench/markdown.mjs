// Lets the benchmarks import the skills as text, as the build and the tests do.
import { readFileSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function load(url, context, next) {
  if (!url.endsWith(".md")) return next(url, context);
  return {
    format: "module",
    source: `export default ${JSON.stringify(readFileSync(new URL(url), "utf8"))}`,
    shortCircuit: true,
  };
}
