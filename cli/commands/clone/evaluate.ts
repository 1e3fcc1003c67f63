import * as routes from "../../../api/lane-routes.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { shellQuote, short } from "../../../text/words.ts";
import { cloneClient } from "../../clone-client.ts";
import { jsonText, print, say } from "../../output.ts";
import { sendHead } from "../../send-commit.ts";
import { workloadsText } from "../../show/workloads-text.ts";

export async function evaluate(words: string[], { compare }: { compare?: boolean }): Promise<void> {
  if (compare && words.length > 0) throw new UsageError("--compare runs the evaluator, and takes no command.");
  const client = await cloneClient();
  const { commit } = await sendHead(client);
  const command = words.length > 1 ? words.map(shellQuote).join(" ") : words[0];
  const answer = await client.call(routes.evaluate, { commit, command, compare });
  const { receipt, tree, score, main_score, improves, judged, base_score, conflicts, failure, advice } = answer;
  if (failure !== null) throw new Refusal(`Tree ${short(tree)} has no score: ${failure}`);
  print(
    jsonText({
      receipt,
      tree,
      score,
      main_score,
      improves,
      judged,
      base_score,
      conflicts,
      metrics: answer.metrics,
      workloads: answer.workloads?.rows,
      ...(compare && { comparison: answer.verdict }),
    }),
  );
  if (answer.workloads) say(workloadsText(answer.workloads, "Main", "This commit"));
  say(advice);
}
