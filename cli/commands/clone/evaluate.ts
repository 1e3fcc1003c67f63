import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { shellQuote, short } from "../../../text/words.ts";
import { cloneClient } from "../../clone-client.ts";
import { jsonText, print, say } from "../../output.ts";
import { sendFiles, sendHead, showWork } from "../../send-commit.ts";
import { withProgress } from "../../show/waiting.ts";
import { workloadsText } from "../../show/workloads-text.ts";

export async function evaluate(words: string[], { compare }: { compare?: boolean }): Promise<void> {
  if (compare && words.length > 0) throw new UsageError("--compare runs the evaluator, and takes no command.");
  const finding = cloneClient();
  const [client, { commit }] = await Promise.all([finding, words.length > 0 ? sendFiles(finding) : sendHead(finding)]);
  if (words.length === 0) await showWork(client, { commit, uncommitted: [] });
  const command = words.length > 1 ? words.map(shellQuote).join(" ") : words[0];
  const asked = client
    .send("post", "/evaluations", {
      body: JSON.stringify({ commit, command, compare, returns: Number(process.env.PFC_WAIT_LIMIT) > 0 }),
      type: "application/json",
    })
    .then(json);
  // The schemas are loaded while the server measures. Loading blocks, so the request goes out first.
  const loaded = delay(5).then(() => import("../../../api/evaluated.ts"));
  const [{ Evaluated }, answered] = await Promise.all([loaded, withProgress(client, asked)]);
  const answer = Evaluated.parse(answered);
  const { receipt, tree, score, main_score, improves, judged, base_score, conflicts, failure, advice } = answer;
  if (command !== undefined && answer.output) say(answer.output);
  if (failure !== null) throw new Refusal(`Tree ${short(tree)} has no score: ${failure}\n${advice}`);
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
      output: answer.output,
      workloads: answer.workloads?.rows,
      ...(compare && { comparison: answer.verdict }),
    }),
  );
  if (answer.workloads) say(workloadsText(answer.workloads, "Main", "This commit"));
  say(advice);
}
