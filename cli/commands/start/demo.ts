import { chmod, cp, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { Git } from "../../../platform/git/git.ts";
import { bundled } from "../../../platform/package.ts";
import { sandboxProblem } from "../../../platform/sandbox.ts";
import { shellQuote } from "../../../text/words.ts";
import { type JsonOption, say } from "../../output.ts";
import { hostRun } from "./run.ts";

const TASK = "Three couriers each drive one round of their town. Make the three rounds as short as you can.";

const OTHER_DAYS = "other-days.txt";

export async function demo(options: JsonOption & { port?: string; redis?: string }): Promise<void> {
  const workspace = await mkdtemp(join(tmpdir(), "pfc-demo-"));
  await cp(bundled("demo"), workspace, { recursive: true });
  await chmod(join(workspace, "agent.mjs"), 0o755);
  await writeFile(join(workspace, ".gitignore"), `${OTHER_DAYS}\n`);
  await writeFile(join(workspace, OTHER_DAYS), Array.from({ length: 20 }, (_, day) => `${day + 2}\n`).join(""));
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
  say(
    "Wins that start from the same main merge together. One lane edits the evaluator and one overfits, and both are refused.",
  );
  say(`Workspace: ${workspace}`);
  // The demo's own agents are no danger to its hidden data, so it runs where there is no sandbox too.
  const param = [
    `lanes=3,budget.turns=3,rest_seconds=0.2,holdout_tolerance=0.1%,sandbox=${sandboxProblem() ? "none" : "auto"}`,
  ];
  const gate = {
    eval: "node score.mjs",
    goal: "min",
    paths: ["rounds"],
    holdout: `node score.mjs ${OTHER_DAYS}`,
    hidden: [OTHER_DAYS],
  };
  await hostRun(TASK, { ...options, ...gate, agent: ["cmd/./agent.mjs"], param }, false);
  say(`\nTo review this run: cd ${shellQuote(workspace)} && pfc open`);
}
