import { CLOSES_AN_ISSUE } from "../../text/forge-text.ts";
import type { Git } from "./git.ts";

/** The first commit that `tip` has beyond `known`, and in whose message an agent closes an issue or mentions a person. */
export async function speaksToForge(git: Git, tip: string, known: string): Promise<string | undefined> {
  const words = [`--grep=${CLOSES_AN_ISSUE}`, "--grep=(^|[[:space:](])@[a-z0-9]"];
  const [commit] = await git.list(["rev-list", "-i", "-E", "--author=@pfc\\.invalid", ...words, tip, `^${known}`]);
  return commit;
}
