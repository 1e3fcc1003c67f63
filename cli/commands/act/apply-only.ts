// `pfc apply --only`: the merges that the owner trusts, measured together, as commits of the owner's own.

import { inScratch } from "../../../platform/files.ts";
import { Git } from "../../../platform/git/git.ts";
import { changesBetween } from "../../../platform/git/trees.ts";
import { quoted } from "../../../queue/merge/push-step.ts";
import { baselineMetrics } from "../../../run/judging/metrics.ts";
import { showMove, startingScore, workspaceCommit } from "../../../run/lookups.ts";
import type { Move, State } from "../../../run/state.ts";
import { filesOf, stepsTouching } from "../../../run/steps.ts";
import { pfcHome, type RunFolder } from "../../../run/store/folder.ts";
import { showGain, showScore } from "../../../score/gain.ts";
import { guardBreach } from "../../../score/guards/guards.ts";
import { outsideTrees } from "../../../settings/settings.ts";
import { Refusal } from "../../../text/errors.ts";
import { count, listSome, short } from "../../../text/words.ts";
import { applyResult, fastForward, ignoredInTheWay } from "../../../workspace/apply.ts";
import { APPLIED_REF } from "../../../workspace/carry-over.ts";
import { forUser } from "../../../workspace/history.ts";
import { userGit } from "../../../workspace/inspect.ts";
import { type ChosenMerge, PickConflict, pickOnto, stackPicks } from "../../../workspace/pick.ts";
import { plainBaseline } from "../../../workspace/prepared.ts";
import type { JsonOption } from "../../output.ts";
import { printData, say, warn } from "../../output.ts";
import { type FlaggedOption, flaggedAmong, requireConsent } from "./flagged.ts";
import { chosenMoves, measureCommit, NOISY_RUNS, picksOf } from "./picks.ts";

function nameOf({ pr, commit }: Move): string {
  return `${pr ?? short(commit)}`;
}

/** If the user's branch has commits from `--only`, the names of the merges that it still lacks. */
export async function leftByOnly({ id, workspace, moves, removed }: State): Promise<string[]> {
  const search = ["log", "--fixed-strings", `--grep=Pfc-Run: ${id}`, "--format=%B", "HEAD", "--"];
  const messages = workspace.git && (await userGit(workspace.root).ask(search));
  if (!messages) return [];
  return moves
    .filter(({ how, commit, receipt }) => how !== "adoption" && !removed.has(commit) && !messages.includes(receipt))
    .map(nameOf);
}

/** Notes which versions of the files `picks` have made, so that a later `pfc apply` does not take them for the user's. */
async function rememberPicks(
  repo: string,
  state: State,
  scratch: string,
  before: string,
  picks: ChosenMerge[],
): Promise<void> {
  const git = new Git(repo);
  const starts = [await git.resolve(APPLIED_REF), plainBaseline(state), workspaceCommit(state)].flatMap(
    (commit) => commit ?? [],
  );
  // The user may have undone an earlier apply, so the start that their files are nearest to counts.
  const distances = await Promise.all(
    starts.map(async (start) => (await changesBetween(new Git(scratch), start, before)).length),
  );
  try {
    const { commit } = await stackPicks(git, starts[distances.indexOf(Math.min(...distances))] ?? "", picks);
    await git.run(["update-ref", APPLIED_REF, commit]);
  } catch (error) {
    // These picks fit only on edits of the user's own, so the files are the user's.
    if (!(error instanceof PickConflict)) throw error;
  }
}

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
    .map(nameOf);
  if (needed.length > 0)
    return new Refusal(
      `Nothing was applied: ${message}. It depends on ${listSome(needed.map(showMove))}. To take those too: pfc apply --only ${names.join(",")}`,
    );
  const ignored = await ignoredInTheWay(state.workspace, await filesOf(git, move));
  const byHand = `git cherry-pick -m 1 ${short(await forUser(git, state, move.commit))}`;
  return new Refusal(
    `Nothing was applied: ${message}. Your branch has changed those files since. To resolve it by hand${ignored.length > 0 ? `, move your ignored ${listSome(ignored)} aside, and run` : ""}: ${byHand}`,
  );
}

export async function applyOnly(
  folder: RunFolder,
  state: State,
  names: string[],
  options: JsonOption & FlaggedOption & { squash?: boolean },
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

    const isUsed = (move: Move): boolean => used.some(({ change }) => change.to === move.commit);
    await requireConsent(flaggedAmong(state, isUsed), options, "applied");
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
    await rememberPicks(folder.repo, state, scratch, start.commit, used);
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
