import { clip } from "../../text/words.ts";
import { checksOfMove, closed, findingsOfCause, statusesOf } from "../judging/checks.ts";
import type { PullRequest, Reducers, State } from "../state.ts";
import { withdrawBest } from "./best.ts";
import { noteLoser } from "./ideas.ts";
import { addNote, PFC } from "./shared.ts";

const UNDECIDED_KEPT = 20;

function leaveQueue(state: State, pr: PullRequest, decided: boolean): void {
  for (const queued of state.ready.values()) {
    if (queued.pr !== pr) queued.passedOver += Number(decided);
    else {
      state.usage.decisionWait += state.elapsed - queued.readyAt;
      state.ready.delete(pr.lane);
      return;
    }
  }
}

function settle(state: State, id: number, outcome: Partial<PullRequest>): PullRequest | undefined {
  const pr = state.prs[id - 1];
  if (!pr) return undefined;
  const decided = outcome.state === "merged" || outcome.state === "refused";
  if (pr.state === "ready") leaveQueue(state, pr, decided);
  // A pull request that was refused as undecided can still win, or be closed.
  if (pr.state === "refused") {
    state.decided = state.decided.filter((one) => one !== pr);
    Object.assign(pr, { cause: undefined, reason: null, checks: undefined });
  }
  state.undecided.delete(id);
  state.returning.delete(pr);
  if (pr.state === "replaced") Object.assign(pr, { reason: null, checks: undefined });
  if (decided) state.decided.push(pr);
  return Object.assign(pr, outcome, { seq: state.seq, at: state.at });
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
      agent: state.sessions.get(state.lanes.get(lane)?.session ?? "")?.agent,
      base: state.main.commit,
      seq: state.seq,
      at: state.at,
      state: "draft",
      score: null,
      reason: null,
    };
    state.prs.push(pr);
    state.branches.set(branch, pr);
  },

  pr_updated(state, { pr, commit, tree, title, hypothesis }): void {
    settle(state, pr, { commit, tree, title, hypothesis, base: state.main.commit });
  },

  pr_ready(state, { pr: id, seq }): void {
    const pr = settle(state, id, { state: "ready" });
    if (!pr) return;
    state.ready.set(pr.lane, { pr, seq, readyAt: state.elapsed, passedOver: 0, cars: new Map() });
    // Submitting the same work again takes over from the idle slots.
    for (const [other, undecided] of state.undecided) if (undecided.pr.tree === pr.tree) state.undecided.delete(other);
  },

  car_built(state, { pr, base, merged, own, seq }): void {
    const queued = state.undecided.get(pr) ?? state.ready.get(state.prs[pr - 1]?.lane ?? "");
    if (queued?.pr.id !== pr) return;
    queued.cars.set(base, { merged, own, seq });
    if (base === state.main.tree) queued.firstBase ??= state.main;
  },

  pr_merged(state, { pr, commit, score, receipt, reason }): void {
    const move = state.moves.findLast((one) => one.commit === commit);
    settle(state, pr, {
      state: "merged",
      landed: commit,
      score,
      receipt,
      reason,
      checks: move && checksOfMove(state, move),
    });
  },

  pr_refused(state, { pr: id, score, receipt, reason, cause, checks }): void {
    const measurement = state.receipts.get(receipt ?? "");
    const listed = closed(checks ?? statusesOf(state, findingsOfCause(cause, measurement?.failure?.stage)));
    const pr = settle(state, id, { state: "refused", score, receipt, reason, cause, checks: listed });
    const barred = cause === "guard" || cause === "differs" || cause === "holdout" || cause === "vetoed";
    if (pr && barred && [pr.tree, measurement?.tree].includes(state.best.get(pr.lane)?.tree ?? ""))
      withdrawBest(state, pr.lane);
    if (pr && cause === "undecided" && state.settings.repeats === "auto") {
      state.undecided.set(id, {
        pr,
        seq: state.seq,
        readyAt: state.elapsed,
        passedOver: 0,
        cars: new Map(),
        rounds: 0,
      });
      for (const old of [...state.undecided.keys()].slice(0, -UNDECIDED_KEPT)) state.undecided.delete(old);
    }
    if (!pr) return;
    if (cause === "worse" && score !== null && !state.ideas.has(pr.commit))
      noteLoser(state, pr.lane, score, state.main.score ?? score);
    const summary = `Pull request #${id} "${clip(pr.title, 100)}" ${cause === "undecided" ? "has not landed" : "was refused"}: ${reason}`;
    addNote(state, { from: PFC, to: pr.lane, summary, pr: id });
  },

  pr_replaced(state, { pr: id, reason, lacked }): void {
    const pr = settle(state, id, { state: "replaced", reason, checks: closed(statusesOf(state)) });
    if (!pr || !lacked) return;
    if (lacked === "returns") state.returning.add(pr);
    addNote(state, {
      from: PFC,
      to: pr.lane,
      summary: `Pull request #${id} "${clip(pr.title, 100)}" was ${reason}`,
      pr: id,
    });
  },

  pr_closed(state, { pr, reason }): void {
    settle(state, pr, { state: "closed", reason, checks: closed(statusesOf(state)) });
  },

  branch_deleted(state, { branch }): void {
    state.branches.delete(branch);
  },
};
