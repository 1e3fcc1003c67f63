import { gain, scoreBefore, showScore } from "../../score/gain.ts";
import { listSome, short } from "../../text/words.ts";
import { breachOfMain } from "../judging/metrics.ts";
import { judgingOf } from "../judging/noise.ts";
import { changesEvaluator, showMove } from "../lookups.ts";
import type { Move, Reducers, State } from "../state.ts";
import { keepsOwnLine } from "../team/rivals.ts";
import { offerBest, withdrawBest } from "./best.ts";
import { expectNoise, learnFromAdoption } from "./noise.ts";
import { addNote, PFC, tell, withLane } from "./shared.ts";

// Moves of main, and what they take out of it.

function describe({ commit, how, owner, pr, lane, title }: Move): string {
  if (owner?.reverts?.by_pfc)
    return `pfc took work out of main: ${title}. ${owner.reverts.reason}\nA mended version may land. To get that work back on the new main: git revert ${short(commit)}\n`;
  if (owner?.reverts) return `The owner reverted work: ${title}.`;
  return how === "adoption"
    ? `The owner adopted "${title}".`
    : `Merged ${pr ? `#${pr} ` : ""}from ${lane ?? "outside"}: "${title}".`;
}

function tellDisplaced(state: State, move: Move, lost: Move[]): void {
  for (const lane of new Set(lost.map((one) => one.lane))) {
    if (lane !== move.lane && keepsOwnLine(state, lane)) {
      tell(state, lane, `"${move.title}" scores better than your design, and has taken its place on main.`);
      continue;
    }
    const own = lost.filter((one) => one.lane === lane).map(({ commit }) => commit);
    const about = own.filter((commit) => !move.overtaken?.includes(commit));
    if (about.length < own.length && lane !== move.lane)
      tell(
        state,
        lane,
        `"${move.title}" rewrote the files of your earlier win, and scores better. Build on the new main.`,
      );
    if (about.length === 0) continue;
    const commits = about.map(short).join(" ");
    const how = `git fetch origin && git checkout --detach origin/main && git cherry-pick -m 1 ${commits}`;
    const summary = `"${move.title}" landed without earlier work, which it displaced: ${commits}. To re-apply that on the new main: ${how}`;
    addNote(state, { from: PFC, to: lane, summary, about });
  }
}

function takeOut(state: State, move: Move): void {
  const { commit: by, how, displaced, owner } = move;
  const lost = displaced.length > 0 ? state.moves.filter(({ commit }) => displaced.includes(commit)) : [];
  for (const commit of owner?.restores ?? []) state.removed.delete(commit);
  for (const commit of displaced)
    state.removed.set(commit, { how: how === "adoption" && !owner?.reverts?.by_pfc ? "discarded" : "displaced", by });
  const { commits: reverted = [], reason = "", by_pfc } = owner?.reverts ?? {};
  for (const commit of reverted) {
    // Reverting a step that displaced others brings those back, unless that step was already out of main.
    if (!state.removed.has(commit) && !by_pfc)
      for (const [other, removal] of state.removed)
        if ("by" in removal && removal.by === commit) state.removed.delete(other);
    state.removed.set(commit, { how: "reverted", reason, by_pfc });
  }
  if (how !== "adoption") return void tellDisplaced(state, move, lost);
  const gone = [...displaced, ...reverted];
  state.notes = state.notes.filter(({ about }) => !about?.some((commit) => gone.includes(commit)));
  if (by_pfc) tellDisplaced(state, move, lost);
  else if (lost.length > 0)
    tell(state, undefined, `The owner's adoption took out ${listSome(lost.map(showMove))}. Do not bring that back.`);
}

function takeAdoption(state: State, move: Move): void {
  const { receipt, owner } = move;
  const measurement = state.receipts.get(receipt);
  state.adoptions.push(move);
  if (!owner?.keeps_oracle) state.behaviour.trees.clear();
  state.behaviour.unmended = undefined;
  for (const { cars } of [...state.ready.values(), ...state.undecided.values()]) cars.clear();
  const rescores = changesEvaluator(move);
  if (!rescores) return;
  state.rescored = move;
  const { names, table } = measurement?.for_owner ?? {};
  if (measurement && names) state.columns.push({ seq: measurement.seq, names, values: table?.values ?? [] });
  state.holdouts.delete(move.tree);

  state.format = measurement?.format ?? state.format;
}

function followAdoption(state: State, move: Move): void {
  // If a lane's best score beats the owner's tree, it was reached without the owner's change, and no longer stands.
  for (const [lane, { score, commit }] of state.best)
    if (
      state.rescored === move ||
      state.removed.has(commit) ||
      gain(state.policy?.goal ?? "max", score ?? move.score, move.score) > 0
    )
      withdrawBest(state, lane);
  const breach = breachOfMain(state);
  if (breach) tell(state, undefined, `Main now ${breach}. A change lands only if it also mends that.`);
}

export const mainReducers: Reducers = {
  owner_step_requested(state): void {
    state.ownerSteps++;
  },

  owner_step_ended(state): void {
    state.ownerSteps = Math.max(0, state.ownerSteps - 1);
  },

  main_moved(state, move): void {
    const { commit, tree, score, how, lane, files, verdict } = move;
    const goal = state.policy?.goal ?? "max";
    const before = verdict?.interval ? scoreBefore(goal, score, verdict.gain) : state.main.score;
    if (how === "adoption") {
      takeAdoption(state, move);
      learnFromAdoption(state, move);
    } else if (lane && judgingOf(state).needsPartner) state.best.set(lane, move);
    else if (lane) offerBest(state, lane, move);
    const scores =
      state.rescored === move
        ? `That changed the evaluator: main now scores ${showScore(score)}, and earlier scores do not compare`
        : how === "adoption" && judgingOf(state).needsPartner
          ? `Main now scores about ${showScore(score)}`
          : `Main went from ${showScore(before)} to ${showScore(score)}`;
    addNote(state, { from: PFC, summary: `${describe(move)} ${scores}. Files: ${listSome(files)}.`, about: [commit] });
    takeOut(state, move);
    // What a pull request lost against may now be gone from main.
    if (how === "adoption" || move.displaced.length > 0)
      for (const queued of state.ready.values()) Object.assign(queued, { firstBase: undefined });
    state.usualRun = state.receipts.get(move.receipt)?.run ?? state.usualRun;
    state.main = { commit, tree, score };
    state.moves.push(move);
    if (how === "adoption") followAdoption(state, move);
    // A win on the tiebreak gains nothing.
    if (how === "adoption" || verdict?.gain !== 0) state.gainAt = state.elapsed;
    state.health.main = undefined;
    // A winner that brought noise with it makes every later comparison a noisy one.
    if (state.rescored !== move && verdict?.interval && verdict.interval[0] !== verdict.interval[1]) expectNoise(state);
    withLane(state, lane, (winner) =>
      Object.assign(winner, { quietTurns: 0, progressAt: move.seq, bestLoser: undefined }),
    );
  },
};
