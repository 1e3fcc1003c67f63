// `pfc apply --only`: the merges that the owner trusts, measured together, as commits of the owner's own.

import { inScratch } from "../../../platform/files.ts";
import { Git } from "../../../platform/git/git.ts";
import { changesBetween } from "../../../platform/git/trees.ts";
import { quoted } from "../../../queue/merge/push-step.ts";
import { baselineMetrics } from "../../../run/judging.ts";
import { showMove, startingScore } from "../../../run/lookups.ts";
import type { Move, State } from "../../../run/state.ts";
import { stepsTouching } from "../../../run/steps.ts";
import { pfcHome, type RunFolder } from "../../../run/store/folder.ts";
import { showGain, showScore } from "../../../score/gain.ts";
import { guardBreach } from "../../../score/guards.ts";
import { outsideTrees } from "../../../settings/settings.ts";
import { Refusal } from "../../../text/errors.ts";
import { count, listSome, short } from "../../../text/words.ts";
import { applyResult, fastForward } from "../../../workspace/apply.ts";
import { type ChosenMerge, PickConflict, pickOnto } from "../../../workspace/pick.ts";
import type { JsonOption } from "../../output.ts";
import { printData, say, warn } from "../../output.ts";
import { chosenMoves, measureCommit, NOISY_RUNS, picksOf } from "./picks.ts";

async function conflictAdvice(
  git: Git,
  state: State,
  chosen: Move[],
  move: Move,
  { message, files }: PickConflict,
): Promise<Refusal> {
  const earlier = state.moves.filter(
    (one) => one.seq < move.seq && !chosen.includes(one) && !state.removed.has(one.commit),
  );
  const needed = await stepsTouching(git, earlier, files);
  const names = [...needed.filter(({ how }) => how !== "adoption"), ...chosen]
    .sort((one, other) => one.seq - other.seq)
    .map(({ pr, commit }) => pr ?? short(commit));
  const next =
    needed.length > 0
      ? `It depends on ${listSome(needed.map(showMove))}. To take those too: pfc apply --only ${names.join(",")}`
      : `Your branch has changed those files since. To resolve it by hand: git cherry-pick -m 1 ${short(move.commit)}`;
  return new Refusal(`Nothing was applied: ${message}. ${next}`);
}

export async function applyOnly(
  folder: RunFolder,
  state: State,
  names: string[],
  options: JsonOption & { squash?: boolean },
): Promise<void> {
  const { policy, workspace, settings } = state;
  const chosen = chosenMoves(state, names);
  if (!policy) return;
  const picks = await picksOf(new Git(folder.repo), state, chosen);
  const squashed = (used: ChosenMerge[]): string =>
    `Apply ${count(used.length, "measured change")} from pfc\n\n${used.map(({ message }) => quoted(message)).join("\n")}`;

  await inScratch(async (scratch) => {
    const picked = await pickOnto(
      scratch,
      folder.repo,
      workspace,
      outsideTrees(settings),
      picks,
      options.squash ? squashed : undefined,
    ).catch(async (error: unknown) => {
      throw error instanceof PickConflict
        ? await conflictAdvice(new Git(folder.repo), state, chosen, chosen[picks.indexOf(error.pick)] as Move, error)
        : error;
    });
    const { start, end, head, used } = picked;
    if (used.length === 0)
      return printData(
        options,
        { how: "nothing", files: [] },
        () => "There is nothing to apply: the workspace has those merges already.",
      );

    say(`Measuring your files with ${count(used.length, "merge")} on them.`);
    const measured = await measureCommit(state, scratch, end, start.submodules, start.commit);
    const baseline = baselineMetrics(state);
    const breach = guardBreach(policy.guards, { own: measured.metrics, main: baseline, baseline });
    if (breach) warn(`against the baseline, that combination ${breach}.`);

    const files = (await changesBetween(new Git(scratch), start.commit, end)).map(({ path }) => path);
    if (!head) await applyResult(scratch, workspace, start.commit, end);
    else if (!(await fastForward(scratch, workspace, head)))
      throw new Refusal(
        "Nothing was applied: your branch or its files changed meanwhile, or an ignored file is in the way. See git status, and try again.",
      );
    printData(
      options,
      { how: head ? "commits" : "files", files, commit: head ?? null, ...measured },
      ({ score, holdout }) => {
        const before = measured.before ?? startingScore(state) ?? score;
        const when = measured.before === null ? "at the start" : `without them, in ${NOISY_RUNS} noisy runs each`;
        const against = `, against ${showScore(before)} ${when}: ${showGain(policy.goal, score, before)}`;
        return [
          `Together they score ${showScore(score)}${against}.${holdout === null ? "" : ` Holdout: ${showScore(holdout)}.`}`,
          head
            ? `Your branch has ${count(options.squash ? 1 : used.length, "new commit")}, for ${listSome(used.map(({ name }) => name))}.`
            : `They are in your files, not committed: ${listSome(files)}`,
        ].join("\n");
      },
    );
  }, pfcHome());
}
