import * as routes from "../../../api/owner-routes.ts";
import { showScore } from "../../../score/gain.ts";
import { printData, say } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { asOwner } from "../../reach.ts";
import { withProgress } from "../../show/waiting.ts";

export async function confirm(options: RunOption): Promise<void> {
  const confirmed = await asOwner(options, (client) => {
    say("Measuring main and the baseline in pairs. This takes up to decide_time.");
    return withProgress(client, client.call(routes.confirm, {}));
  });
  printData(
    options,
    confirmed,
    ({ score, before, text, receipt }) =>
      `Main scores ${showScore(score)} against ${showScore(before)}: ${text}.\nReceipt: ${receipt}`,
  );
}
