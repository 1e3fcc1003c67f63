import { clip, listSome, short } from "../../platform/text.ts";
import { showScore } from "../../receipts/gain.ts";
import type { Move, PullRequest, State } from "../state.ts";
import { type Reducers, tell, withLane } from "./shared.ts";

function settle(state: State, id: number, outcome: Partial<PullRequest>): PullRequest | undefined {
  const pr = state.prs[id - 1];
  if (!pr) return undefined;
  if (state.ready.get(pr.lane) === pr) state.ready.delete(pr.lane);
  if (outcome.state === "merged" || outcome.state === "refused") state.decided.push(pr);
  return Object.assign(pr, outcome);
}

function tellDisplaced(state: State, move: Move): void {
  const lost = state.moves.filter(({ commit }) => move.displaced.includes(commit));
  for (const lane of new Set(lost.map((one) => one.lane))) {
    const commits = lost
      .filter((one) => one.lane === lane)
      .map(({ commit }) => short(commit))
      .join(" ");
    const how = `git fetch origin && git checkout --detach origin/main && git cherry-pick -m 1 ${commits}`;
    tell(
      state,
      lane,
      `"${move.title}" landed without earlier work, which it displaced: ${commits}. To re-apply that on the new main: ${how}`,
    );
  }
}

export const pullReducers: Reducers = {
  pr_opened(state, { pr: id, lane, branch, commit, tree, title, hypothesis }): void {
    const pr: PullRequest = {
      id,
      lane,
      branch,
      commit,
      tree,
      title,
      hypothesis,
      state: "draft",
      score: null,
      reason: null,
    };
    state.prs.push(pr);
    state.branches.set(branch, pr);
  },

  pr_updated(state, { pr, commit, tree, title, hypothesis }): void {
    settle(state, pr, { commit, tree, title, hypothesis });
  },

  pr_ready(state, { pr: id }): void {
    const pr = settle(state, id, { state: "ready" });
    if (pr) state.ready.set(pr.lane, pr);
  },

  pr_merged(state, { pr, score, receipt, reason }): void {
    settle(state, pr, { state: "merged", score, receipt, reason });
  },

  pr_refused(state, { pr: id, score, receipt, reason }): void {
    const pr = settle(state, id, { state: "refused", score, receipt, reason });
    if (pr) tell(state, pr.lane, `Pull request #${id} "${clip(pr.title, 100)}" was refused: ${reason}`);
  },

  pr_replaced(state, { pr, reason }): void {
    settle(state, pr, { state: "replaced", reason });
  },

  pr_closed(state, { pr, reason }): void {
    settle(state, pr, { state: "closed", reason });
  },

  branch_deleted(state, { branch }): void {
    state.branches.delete(branch);
  },

  main_moved(state, move): void {
    const { commit, tree, score, how, lane, pr, title, files, verdict } = move;
    const what = how === "adoption" ? "The owner adopted" : `Merged ${pr ? `#${pr} ` : ""}from ${lane ?? "outside"}:`;
    tell(
      state,
      undefined,
      `${what} "${title}". Main went from ${showScore(state.main.score)} to ${showScore(score)}. Files: ${listSome(files)}.`,
    );
    tellDisplaced(state, move);
    state.main = { commit, tree, score };
    state.moves.push(move);
    // A winner that brought noise with it makes every later comparison a noisy one.
    if (verdict?.interval && verdict.interval[0] !== verdict.interval[1]) state.noise = "noisy";
    if (
      how === "adoption" &&
      state.settings.repeats === "auto" &&
      state.measurements.some((one) => one.receipt === move.receipt && new Set(one.samples).size > 1)
    )
      state.noise = "noisy";
    withLane(state, lane, (winner) => Object.assign(winner, { quietTurns: 0 }));
  },
};
