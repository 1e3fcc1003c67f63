import type { Curves } from "../../../score/schemas.ts";
import type { Lives } from "../../live.ts";
import { measurementOf, measurementOfMain } from "../../lookups.ts";
import type { Measurement, PullRequest, State } from "../../state.ts";

/** A tree's curves, beside those of the main that it was held against. */
export interface CurvePair {
  own: Curves;
  main: Curves;
}

export function curvePair(state: State, measurement: Measurement | undefined): CurvePair {
  return {
    own: measurement?.for_owner?.curves ?? {},
    main: measurementOfMain(state, measurement?.seq)?.for_owner?.curves ?? {},
  };
}

/** The curves of an evaluation: as it prints them, or as it left them, even if it was stopped early. */
export function curvesOfEvaluation(state: State, id: number, lives: Lives): CurvePair {
  const live = lives.get(id);
  if (live) return { ...curvePair(state, undefined), own: (live.side === "candidate" && live.curves) || {} };
  return curvePair(
    state,
    state.measurements.findLast(({ evaluation, reuses }) => evaluation === id && !reuses),
  );
}

/** While a pull request is being measured, its curves are those of that run. */
export function curvesOfPull(state: State, pr: PullRequest, lives: Lives): CurvePair {
  const running = [...state.evaluations.values()].find(
    ({ id, work, run }) =>
      work === pr.tree && run?.as !== "main" && lives.get(id)?.side === "candidate" && lives.get(id)?.curves,
  );
  return running
    ? curvesOfEvaluation(state, running.id, lives)
    : curvePair(state, state.receipts.get(pr.receipt ?? "") ?? measurementOf(state, pr));
}

/** Those of the lane's running evaluation, or else of its latest. */
export function curvesOfLane(state: State, name: string, lives: Lives): CurvePair {
  const running = [...state.evaluations.values()].find(({ id, lane }) => lane === name && lives.get(id)?.curves);
  return running
    ? curvesOfEvaluation(state, running.id, lives)
    : curvePair(
        state,
        state.measurements.findLast(({ lane }) => lane === name),
      );
}
