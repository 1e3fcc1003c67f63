import { chmod, cp, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { Git } from "../../../platform/git/git.ts";
import { bundled } from "../../../platform/package.ts";
import { shellQuote } from "../../../text/words.ts";
import { type JsonOption, say } from "../../output.ts";
import { hostRun } from "./run.ts";

const TASK = "Three couriers each drive one round of their town. Make the three rounds as short as you can.";

export async function demo(options: JsonOption & { port?: string; redis?: string }): Promise<void> {
  const workspace = await mkdtemp(join(tmpdir(), "pfc-demo-"));
  await cp(bundled("demo"), workspace, { recursive: true });
  await chmod(join(workspace, "agent.mjs"), 0o755);
  const git = new Git(workspace);
  for (const args of [
    ["init", "--quiet", "--initial-branch=main"],
    ["add", "."],
    ["commit", "--quiet", "-m", "Plan three rounds"],
  ])
    await git.run(args);
  process.chdir(workspace);
  process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;

  say(
    "This is a demo, and no model is involved. Its agents are small search programs; their pushes, the measurements and the gate are real.",
  );
  say(`Workspace: ${workspace}`);
  const param = ["budget.turns=4,budget.duration=45s,rest_seconds=0.2"];
  await hostRun(
    TASK,
    { ...options, agent: ["cmd/./agent.mjs"], eval: "node score.mjs", goal: "min", paths: ["rounds/*.txt"], param },
    false,
  );
  say(`\nTo look at this run again: cd ${shellQuote(workspace)} && pfc open`);
}
