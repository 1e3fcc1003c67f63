import * as routes from "../../api/owner-routes.ts";
import { Refusal } from "../../platform/errors.ts";
import { count, short } from "../../platform/text.ts";
import type { Engine } from "../../queue/engine.ts";
import { findLane } from "../../run/lookups.ts";
import type { Api } from "../api.ts";
import { requireCommit } from "./lanes.ts";

/** What only the run's owner may do. */
export function ownerRoutes(api: Api, engine: Engine): void {
  const { run, pulls, integrator } = engine;
  const { state } = run;

  api.on(routes.pushed, async (push) => ({ messages: await pulls.pushed(push) }));

  api.on(routes.stop, ({ now }) => {
    engine.stop(now);
    const [turns, ready] = [state.sessions.size, state.ready.size];
    const waiting = !state.stopping?.now && turns + ready > 0;
    const message = `The run ends after ${count(turns, "turn")} under way and ${count(ready, "ready pull request")}. To end it at once: pfc stop --now`;
    return { waiting, message: waiting ? message : "The run is ending." };
  });

  api.on(routes.steer, ({ lane: name, text }) => {
    if (state.lanes.size === 0) throw new Refusal("This run has no agents to steer.");
    const lane = name === undefined ? undefined : findLane(state, name).name;
    run.record({ type: "steered", lane, text });
    return {
      message: `${lane ?? "Every lane"} will find the note in its next prompt${state.sessions.size > 0 ? ", and turns under way are told now" : ""}.`,
    };
  });

  api.on(routes.review, ({ lanes }, { caller }) => {
    const targets = engine.requestReview(lanes, `${caller.name} asked for a review.`);
    return { message: `An audit of ${targets.join(", ")} is requested.` };
  });

  api.on(routes.release, (_input, { id }) => {
    const { name, held } = findLane(state, id);
    if (held === undefined) throw new Refusal(`${name} is not held.`);
    run.record({ type: "lane_released", lane: name });
    return { message: `${name} gets another try.` };
  });

  api.on(routes.adopt, async ({ commit }, { left }) => {
    await requireCommit(run, commit);
    const subject = await run.git.run(["log", "-1", "--format=%s", commit]);
    const move = await integrator.adopt(commit, `Adopt ${short(commit)}: ${subject}`, left);
    return { commit: move.commit, tree: move.tree, score: move.score, receipt: move.receipt };
  });
}
