import { readFileSync } from "node:fs";
import { messageOf } from "../platform/errors.ts";
import { Git } from "../platform/git.ts";
import { oneLine } from "../platform/text.ts";
import { readPush } from "./push.ts";
import { judgeRef, MAIN, READY_MARKS } from "./ref-rules.ts";

const MOST_SHOWN = 10;

async function refusals(): Promise<string[]> {
  const { pusher, updates } = readPush(readFileSync(0, "utf8"), process.env);
  // The pushed objects are still in quarantine, where only these variables lead.
  const { GIT_DIR, GIT_OBJECT_DIRECTORY, GIT_ALTERNATE_OBJECT_DIRECTORIES } = process.env;
  const git = new Git(".", { env: { GIT_DIR, GIT_OBJECT_DIRECTORY, GIT_ALTERNATE_OBJECT_DIRECTORIES } });
  const marks = new Set(updates.some(({ ref }) => ref !== MAIN) ? (await git.refs(READY_MARKS)).keys() : []);
  const found: string[] = [];
  for (const update of updates) {
    // Most pushes are to a lane's branch, and need not start the code that reads receipts.
    const objection =
      update.ref === MAIN
        ? await (await import("./main-rules.ts")).judgeMain(git, update, pusher)
        : judgeRef(update, pusher, marks);
    const name = oneLine(update.ref.replace("refs/heads/", ""));
    if (objection) found.push(`pfc: ${name} refused: ${objection.cause}.\n${objection.next}`);
  }
  return found;
}

// Fail closed: only a check that ran to its end clears this.
process.exitCode = 1;
refusals().then(
  (found) => {
    for (const refusal of found.slice(0, MOST_SHOWN)) console.error(refusal);
    if (found.length > MOST_SHOWN) console.error(`pfc: ${found.length - MOST_SHOWN} more refs refused.`);
    if (found.length === 0) process.exitCode = 0;
  },
  (error: unknown) => console.error(`pfc: push refused: ${oneLine(messageOf(error), 500)}.`),
);
