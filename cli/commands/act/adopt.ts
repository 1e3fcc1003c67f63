import type { Client } from "../../../api/client.ts";
import * as routes from "../../../api/owner-routes.ts";
import { showScore } from "../../../score/gain.ts";
import { Refusal } from "../../../text/errors.ts";
import { count, oneLine, short } from "../../../text/words.ts";
import { cloneGit } from "../../clone-client.ts";
import { printData, say, warn } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { asOwner } from "../../reach.ts";
import { sendToServer } from "../../send-commit.ts";
import { withProgress } from "../../show/waiting.ts";

// `pfc adopt` and `pfc revert`: the two ways in which the owner moves main.

async function commitOf(ref: string): Promise<string> {
  const commit = await cloneGit().resolve(`${ref}^{commit}`);
  if (commit) return commit;
  throw new Refusal(
    `${oneLine(ref)} is no commit of the repository in this directory. Give a branch, a tag or a commit id.`,
  );
}

async function landed(client: Client, answer: Promise<routes.Adopted>): Promise<routes.Adopted> {
  say("Measuring the new main. Pull requests wait until it has landed.");
  const adopted = await withProgress(client, answer);
  for (const warning of adopted.warnings) warn(warning);
  return adopted;
}

function stepLines(steps: routes.Adopted["discarded"]): string[] {
  return steps.map(({ pr, commit, title }) => `  ${short(commit)} ${pr ? `#${pr} ` : ""}${oneLine(title)}`);
}

function scoreText({ score, before, rescores }: routes.Adopted): string {
  if (rescores) return `It scores ${showScore(score)}. It changes the evaluator, so gains count from here.`;
  return `It scores ${showScore(score)}${before === null ? "" : `, where main scored ${showScore(before)}`}.`;
}

export async function adopt(ref: string, options: RunOption & { restore?: boolean }): Promise<void> {
  const commit = await commitOf(ref);
  const adopted = await asOwner(options, async (client) => {
    await sendToServer(client, cloneGit(), commit);
    return landed(client, client.call(routes.adopt, { commit, restore: options.restore }));
  });
  const { discarded } = adopted;
  const loss = [
    `That discards ${count(discarded.length, "step")} of main:`,
    ...stepLines(discarded),
    `To keep those after all, merge the old main, ${short(adopted.replaced)}, into your commit, and adopt that.`,
  ];
  printData(options, adopted, () =>
    [
      `Main now has the files of ${short(commit)}, marked as adopted. ${scoreText(adopted)}`,
      ...(discarded.length > 0 ? loss : []),
    ].join("\n"),
  );
}

export async function revert(prs: string[], options: RunOption & { reason: string; with?: string }): Promise<void> {
  const resolved = options.with && (await commitOf(options.with));
  const adopted = await asOwner(options, async (client) => {
    if (resolved) await sendToServer(client, cloneGit(), resolved);
    const names = prs.flatMap((name) => name.split(",")).filter(Boolean);
    return landed(client, client.call(routes.revert, { prs: names, reason: options.reason, resolved }));
  });
  printData(options, adopted, () =>
    [
      "Main no longer has:",
      ...stepLines(adopted.reverted),
      `${scoreText(adopted)} Every later prompt gives your reason.`,
      "If you have applied any of that already, take it out of your files with: pfc apply",
    ].join("\n"),
  );
}
