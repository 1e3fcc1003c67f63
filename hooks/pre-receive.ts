import { readFileSync } from "node:fs";
import { HEADS, MAIN_REF } from "../platform/git/ref-names.ts";
import { messageOf } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";
import { readPush } from "./push.ts";
import { readReadyRefs } from "./ready-refs.ts";
import { judgeRef } from "./ref-rules.ts";

const MOST_SHOWN = 10;

async function refusals(): Promise<string[]> {
  const { pusher, updates } = readPush(readFileSync(0, "utf8"), process.env);
  const isReady = readReadyRefs();
  const found: string[] = [];
  for (const update of updates) {
    // Most pushes are to a lane's branch, and need not start the code that reads receipts.
    const objection =
      update.ref === MAIN_REF
        ? await (await import("./main-rules.ts")).judgeMain(update, pusher)
        : judgeRef(update, pusher, isReady);
    const name = oneLine(update.ref.replace(HEADS, ""));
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
