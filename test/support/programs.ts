import { delimiter, resolve } from "node:path";
import which from "which";

export const ROOT = resolve(import.meta.dirname, "../..");
/** `PFC_PROGRAM` puts another build under test, such as the last release. */
export const PFC = process.env.PFC_PROGRAM ?? resolve(ROOT, "dist/pfc.js");
/** `PFC_AGENT_CLIS` names another folder of them, for those that test/outside lacks. */
export const AGENT_CLIS = process.env.PFC_AGENT_CLIS ?? resolve(ROOT, "test/outside/node_modules/.bin");

/** Skips the test, naming the program, when it is missing. In CI that is a failure. */
export function need(context, program: string, problem?: string): string {
  // The agent CLIs are only ever the project's own copies, never the machine's.
  const path = ["claude", "codex", "opencode", "gemini", "copilot", "qwen", "kimi"].includes(program)
    ? AGENT_CLIS
    : process.env.PATH;
  const found = which.sync(program, { nothrow: true, path, delimiter });
  return found && !problem ? found : lacking(context, problem ?? `${program} is not installed`);
}

export function lacking(context, reason: string): never {
  if (process.env.CI) throw new Error(reason);
  return context.skip(reason);
}
