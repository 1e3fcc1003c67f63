import { NotFound } from "../platform/errors.ts";
import { oneLine } from "../platform/text.ts";
import type { Mission } from "./replies.ts";
import type { Integration, Lane, PullRequest, State } from "./state.ts";

export function verdictKey(tree: string, mainTree: string): string {
  return `${tree}:${mainTree}`;
}

export function activeIntegration(state: State): Integration | undefined {
  return state.integrations.find((item) => item.state === "active");
}

/** The mission that a lane works on now. Lane 1 sets its own aside while it integrates. */
export function missionOf(state: State, lane: Lane): Mission | undefined {
  return (lane.name === "lane-1" && activeIntegration(state)?.mission) || lane.mission;
}

export function scoreOf(state: State, pr: PullRequest): number | null {
  return pr.score ?? state.trees.get(pr.tree)?.score ?? null;
}

export function findPull({ prs }: State, id: string): PullRequest {
  const pr = prs[Number(id.replace(/^#/, "")) - 1];
  if (!pr) throw new NotFound(`There is no pull request ${oneLine(id, 40)}. See: pfc pr list`);
  return pr;
}

/** Takes `lane-2`, `lane_2` and `2` alike. */
export function findLane({ lanes }: State, name: string): Lane {
  const lane = lanes.get(
    name
      .trim()
      .toLowerCase()
      .replace(/^(lane[-_ ]?)?/, "lane-"),
  );
  if (!lane)
    throw new NotFound(
      `There is no lane ${oneLine(name, 40)}. ${lanes.size > 0 ? `The lanes are lane-1 to lane-${lanes.size}.` : "This run has none."}`,
    );
  return lane;
}
