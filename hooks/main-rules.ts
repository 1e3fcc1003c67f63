import { Git } from "../platform/git/git.ts";
import { LEDGER_REF, MAIN_REF, NO_OBJECT } from "../platform/git/ref-names.ts";
import { readContexts } from "../receipts/context-file.ts";
import { openLedger } from "../receipts/ledger.ts";
import { checkStep } from "../receipts/step.ts";
import { short } from "../text/words.ts";
import type { RefUpdate } from "./push.ts";
import { type Objection, submitCommand } from "./ref-rules.ts";

/** The gate: main takes one step, onto a tree whose receipt says it improves on the old one. */
export async function judgeMain(update: RefUpdate, pusher: string | undefined): Promise<Objection | undefined> {
  const refuse = (cause: string): Objection => ({
    cause,
    next: `To have work measured and merged: ${submitCommand(pusher)}`,
  });
  if (update.new === NO_OBJECT) return refuse("main is never deleted");
  // During this hook, Git keeps the pushed objects in a separate folder, which only these variables point to.
  const { GIT_DIR, GIT_OBJECT_DIRECTORY, GIT_ALTERNATE_OBJECT_DIRECTORIES } = process.env;
  const git = new Git(".", { env: { GIT_DIR, GIT_OBJECT_DIRECTORY, GIT_ALTERNATE_OBJECT_DIRECTORIES } });
  // The old value in a push is only the client's claim, so main is read from the repository.
  const [revisions, [commit], ledger] = await Promise.all([
    git.list(["rev-parse", MAIN_REF, `${MAIN_REF}^{tree}`]),
    git.objects([update.new]),
    openLedger(git, LEDGER_REF),
  ]);
  const [main = "", mainTree = ""] = revisions;
  const [, tree, firstParent] = /^tree (\w{40})\n(?:parent (\w{40})\n)?/.exec(commit?.toString() ?? "") ?? [];
  if (!tree) return refuse("main must be a commit");
  if (update.old !== main) return refuse(`main has moved on to ${short(main)} during this push`);
  if (firstParent !== main) {
    const rewind = await git.isAncestor(update.new, main);
    return refuse(
      rewind
        ? "main is never rewound"
        : `the first parent of ${short(update.new)} is not the current main, ${short(main)}`,
    );
  }
  const verdict = await checkStep(ledger, { commit: main, tree: mainTree }, tree, true, await readContexts("."));
  return "cause" in verdict ? refuse(verdict.cause) : undefined;
}
