import { join } from "node:path";
import PQueue from "p-queue";
import { writeAtomically } from "../platform/files.ts";
import { Git } from "../platform/git/git.ts";
import type { State } from "../run/state.ts";
import type { Runtime } from "../run/store/runtime.ts";
import { finalStandings, runBranch } from "../run/views/report/report.ts";
import { leaderboard } from "../run/views/status/status.ts";
import { messageOf } from "../text/errors.ts";
import { short } from "../text/words.ts";
import { exportCommit } from "./export.ts";
import { forUser } from "./history.ts";
import { isRepository, userGit } from "./inspect.ts";

/** The branches that follow the run, and the commit that each should be on. */
function branchesOf(state: State): [string, string][] {
  if (state.flow.gated)
    return state.workspace.git && state.baseline.measurement ? [[runBranch(state), state.main.commit]] : [];
  if (state.flow.result !== "branches") return [];
  return [...state.lanes.values()].flatMap(({ name, saved }): [string, string][] =>
    saved ? [[runBranch(state, name), saved.commit]] : [],
  );
}

/** Puts the user's branches where a restored run has them. Returns the new branches that keep what they had. */
export async function rewindBranches(repo: string, state: State, warn: (problem: string) => void): Promise<string[]> {
  const { workspace } = state;
  const kept: string[] = [];
  if (!workspace.git || !isRepository(workspace.root)) return kept;
  const git = userGit(workspace.root);
  for (const [branch, followed] of branchesOf(state)) {
    const commit = await forUser(new Git(repo), state, followed);
    const tip = await git.resolve(`refs/heads/${branch}`);
    if (!tip || tip === commit) continue;
    try {
      if (!(await new Git(repo).resolve(`${tip}^{commit}`))) {
        const aside = `${branch}-before-restore-${short(tip)}`;
        await git.run(["branch", "--move", "--force", branch, aside]);
        kept.push(aside);
      }
      await exportCommit(repo, workspace, commit, branch);
    } catch (error) {
      warn(`the branch ${branch} could not be moved to the restored run: ${messageOf(error)}`);
    }
  }
  return kept;
}

/** Keeps what the user sees outside the journal up to date: branches in their repository, and leaderboard.json. */
export class Exports {
  /** What the last attempt could not do. */
  problem: string | undefined;
  private readonly writes = new PQueue({ concurrency: 1 });
  private readonly exported = new Map<string, string>();

  constructor(private readonly run: Runtime) {
    run.subscribe(({ type }) => {
      if (["main_moved", "receipt_issued", "turn_ended"].includes(type) && this.writes.size === 0) void this.update();
    });
  }

  update(): Promise<void> {
    return this.writes.add(async () => {
      this.problem = undefined;
      for (const step of [
        () => this.writeLeaderboard(),
        ...branchesOf(this.run.state).map(
          ([branch, commit]) =>
            () =>
              this.writeBranch(branch, commit),
        ),
      ]) {
        try {
          await step();
        } catch (error) {
          this.problem = messageOf(error);
          this.run.log.warn({ error: this.problem }, "an export failed");
        }
      }
    });
  }

  private async writeBranch(branch: string, commit: string): Promise<void> {
    const { state, folder, git } = this.run;
    if (this.exported.get(branch) === commit) return;
    const plain = await forUser(git, state, commit);
    // A plain folder has no repository, so its branches stay in the run's.
    if (state.workspace.git) await exportCommit(folder.repo, state.workspace, plain, branch);
    else await git.run(["update-ref", `refs/heads/${branch}`, plain]);
    this.exported.set(branch, commit);
  }

  private writeLeaderboard(): void {
    const { state, folder } = this.run;
    if (state.flow.gated) return;
    const board = {
      goal: state.policy?.goal ?? null,
      baseline: state.main.score,
      round: state.round?.number ?? null,
      best: leaderboard(state),
      now: finalStandings(state),
    };
    writeAtomically(join(folder.dir, "leaderboard.json"), `${JSON.stringify(board, null, 2)}\n`);
  }
}
