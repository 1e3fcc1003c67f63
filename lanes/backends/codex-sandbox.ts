import { join } from "node:path";
import { NAMESPACE_REMEDY, sandboxProblem } from "../../platform/sandbox.ts";
import { onlyReads } from "../../run/replies.ts";
import type { Settings } from "../../settings/settings.ts";
import { Refusal } from "../../text/errors.ts";
import type { SessionContext } from "./backend.ts";
import { tryCommand } from "./login.ts";

// Codex's own sandbox, which serves where pfc has none. On Linux it is bubblewrap too.

async function ownSandboxFails(cwd: string): Promise<boolean> {
  if (process.platform !== "linux" || !sandboxProblem()) return false;
  return (await tryCommand("codex sandbox -- true", cwd)).code !== 0;
}

/** Whether Codex must go without any sandbox. Throws unless the owner has chosen that, since it could run no command. */
export async function goesUnconfined({ sandbox }: Settings, cwd: string): Promise<boolean> {
  if (!(await ownSandboxFails(cwd))) return false;
  if (sandbox === "none") return true;
  throw new Refusal(
    `Codex could run no command here, because its sandbox needs user namespaces. ${NAMESPACE_REMEDY}. Or set sandbox to none, and Codex runs unconfined.`,
  );
}

/** The mode for `-s`, and the folders that it may write beyond its own. */
export async function codexSandbox({
  order,
  environment,
  root,
  dir,
  cwd,
}: SessionContext): Promise<{ mode: string; writable: string[] }> {
  // Inside pfc's sandbox, Codex's own would only get in the way.
  if (environment.sandbox === "bwrap" || (await goesUnconfined(order.settings, cwd)))
    return { mode: "danger-full-access", writable: [] };
  if (onlyReads(order.brief.purpose)) return { mode: "read-only", writable: [] };
  // Codex makes .git read-only unless it is named.
  const gitDir = order.place.kind === "workspace" ? order.workspace.git_dir : join(root, ".git");
  return { mode: "workspace-write", writable: [root, dir, ...(gitDir ? [gitDir] : [])] };
}
