import * as routes from "../../api/owner-routes.ts";
import { HEADS } from "../../platform/git/ref-names.ts";
import { revertStep } from "../../queue/owner/revert.ts";
import { confirmationOf, confirmationRequest, judgingOf, startOf } from "../../run/judging/noise.ts";
import { findLane } from "../../run/lookups.ts";
import type { Move, State } from "../../run/state.ts";
import { newsText } from "../../run/team/news.ts";
import { steering } from "../../run/team/steering.ts";
import { confirmedBy } from "../../run/views/figures/overall-gain.ts";
import { noTurnAhead } from "../../run/views/status/lanes.ts";
import { troublesOfMain } from "../../run/views/status/live-status.ts";
import { scoreBefore } from "../../score/gain.ts";
import { NotFound, Refusal } from "../../text/errors.ts";
import { count, oneLine, short } from "../../text/words.ts";
import { withPrepared } from "../../workspace/prepared.ts";
import type { Api } from "../api.ts";
import type { Engine } from "../server/engine.ts";
import { requireCommit } from "./lanes.ts";

function adopted(state: State, move: Move): routes.Adopted {
  const { commit, tree, score, receipt, displaced, owner, verdict } = move;
  const unpaired = owner?.rescores || judgingOf(state).needsPartner;
  const named = (commits: string[]): routes.Adopted["discarded"] =>
    state.moves
      .filter((one) => commits.includes(one.commit))
      .map((one) => ({ commit: one.commit, pr: one.pr ?? null, title: one.title }));
  const earlier = state.moves[state.moves.indexOf(move) - 1] ?? state.baseline.measurement;
  return {
    commit,
    tree,
    score,
    receipt,
    replaced: earlier?.commit ?? "",
    rescores: owner?.rescores ?? false,
    before:
      verdict && state.policy
        ? scoreBefore(state.policy.goal, score, verdict.gain)
        : unpaired
          ? null
          : (earlier?.score ?? null),
    warnings: troublesOfMain(state),
    discarded: named(displaced),
    reverted: named(owner?.reverts?.commits ?? []),
  };
}

/** What only the run's owner may do. */
export function ownerRoutes(api: Api, engine: Engine): void {
  const { run, pulls, adoptions } = engine;
  const { state } = run;

  api.on(routes.pushed, async (push) => {
    const messages = await pulls.pushed(push);
    const pr = push.refs.map((ref) => state.branches.get(ref.slice(HEADS.length))).find(Boolean);
    const news = pr && engine.loop.takeNews(state.lanes.get(pr.lane)?.session);
    if (!news) return { messages };
    const own = await run.git.list([
      "diff",
      "--name-only",
      "--no-renames",
      "-z",
      `${state.main.commit}...${pr.commit}`,
    ]);
    return { messages: [...messages, newsText(news, own)] };
  });

  api.on(routes.stop, ({ now }) => {
    engine.stop(now);
    const [turns, ready] = [state.sessions.size, state.ready.size];
    const confirming =
      judgingOf(state).needsPartner &&
      state.flow.gated &&
      state.main.tree !== startOf(state).tree &&
      !confirmationOf(state);
    const waiting = !state.stopping?.now && (turns + ready > 0 || confirming);
    const message = `The run ends after ${count(turns, "turn")} under way and ${count(ready, "ready pull request")}${confirming ? ", and a fresh comparison of main with the baseline" : ""}. To end it at once: pfc stop --now`;
    return { waiting, message: waiting ? message : "The run is ending." };
  });

  api.on(routes.steer, ({ lane: name, text, once }) => {
    if (state.lanes.size === 0) throw new Refusal("This run has no agents to steer.");
    const lane = name === undefined ? undefined : findLane(state, name).name;
    const { rule = null, events } = steering(state, text, lane, once);
    run.recordAll(events);
    const now = state.sessions.size > 0 && events.length > 0 ? ", and turns under way are told now" : "";
    const caveat = noTurnAhead(state, lane);
    const message = caveat
      ? `The note is kept${rule ? ` as rule ${rule}` : ""}${now}. But ${caveat}`
      : rule
        ? `${lane ?? "Every lane"} will find the note in all its later prompts, as rule ${rule}${now}. To end it: pfc steer --drop ${rule}`
        : `${lane ?? "Every lane"} will find the note in its next prompt${now}.`;
    return { rule, message };
  });

  api.on(routes.dropRule, (_input, { id }) => {
    const rule = state.rules.find((one) => one.id === Number(id.replace(/^(rule)?[\s#]*/i, "")));
    if (!rule) throw new NotFound(`There is no rule ${oneLine(id, 40)}. See: pfc steer --list`);
    run.record({ type: "rule_dropped", rule: rule.id, lane: rule.lane, text: rule.text });
    return { message: `Rule ${rule.id} is dropped.` };
  });

  api.on(routes.review, ({ lanes }, { caller }) => {
    const targets = engine.requestReview(lanes, `${caller.name} asked for a review.`);
    return {
      message: `An audit of ${targets.join(", ")} is requested${state.ended ? ", for when the run is resumed" : ""}.`,
    };
  });

  api.on(routes.release, (_input, { id }) => {
    const { name, held } = findLane(state, id);
    if (held === undefined) throw new Refusal(`${name} is not held.`);
    engine.requireGoingOn(`${name} would get no turn`);
    run.record({ type: "lane_released", lane: name });
    const caveat = noTurnAhead(state, name);
    if (caveat) return { message: `${name} is released. But ${caveat}` };
    return { message: `${name} gets another try${state.ended ? ", when the run is resumed" : ""}.` };
  });

  api.on(routes.adopt, async ({ commit, restore }, { left }) => {
    await requireCommit(run, commit);
    const tree = await withPrepared(run.git, state, commit);
    const message = `Adopt ${short(commit)}: ${await run.git.run(["log", "-1", "--format=%s", commit])}`;
    return adopted(
      state,
      await adoptions.land(async () => ({ tree, head: commit, message, replaces: true, restore }), left),
    );
  });

  api.on(routes.confirm, async (_input, { left }) => {
    const { goal } = engine.evaluations.policy;
    if (!state.flow.gated)
      throw new Refusal(
        `Main stays at the baseline in the ${state.settings.flow} flow, so there is nothing to confirm.`,
      );
    await run.until(() => state.baseline.measurement !== undefined, left);
    const measurement = await engine.evaluations.request(confirmationRequest(state), left);
    const confirmed = confirmedBy(goal, measurement);
    if (!confirmed) throw new Refusal(`Main has no score: ${measurement.failure?.detail}`);
    return confirmed;
  });

  api.on(routes.revert, async ({ prs, reason, resolved }, { left }) => {
    if (resolved) await requireCommit(run, resolved);
    return adopted(state, await adoptions.land((main) => revertStep(run, main, prs, reason, resolved), left));
  });
}
