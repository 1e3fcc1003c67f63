import { join } from "node:path";
import { sandboxProblem } from "../../platform/sandbox.ts";
import { onlyReads } from "../../run/team/replies.ts";
import type { SessionContext } from "./backend.ts";
import { tryCommand } from "./login.ts";

// Codex's own sandbox, which serves where the owner does without that of pfc. On Linux it is bubblewrap too.

async function ownSandboxFails(cwd: string): Promise<boolean> {
  if (process.platform !== "linux" || !sandboxProblem()) return false;
  return (await tryCommand("codex sandbox -- true", cwd)).code !== 0;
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
  if (environment.sandbox !== "none" || (await ownSandboxFails(cwd)))
    return { mode: "danger-full-access", writable: [] };
  if (onlyReads(order.brief.purpose)) return { mode: "read-only", writable: [] };
  // Codex makes .git read-only unless it is named.
  const gitDir = order.place.kind === "workspace" ? order.workspace.git_dir : join(root, ".git");
  return { mode: "workspace-write", writable: [root, dir, ...(gitDir ? [gitDir] : [])] };
}
