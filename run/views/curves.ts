import type { Curves } from "../../score/schemas.ts";
import type { Lives } from "../live.ts";
import { measurementOf, measurementOfMain } from "../lookups.ts";
import type { Measurement, PullRequest, State } from "../state.ts";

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

/** While a pull request is being measured, its curves are those of that run. */
export function curvesOfPull(state: State, pr: PullRequest, lives: Lives): CurvePair {
  const running = [...state.evaluations.values()]
    .filter(({ work, run }) => work === pr.tree && run?.as !== "main")
    .map(({ id }) => lives.get(id));
  const own = running.find((live) => live?.side === "candidate" && live.curves)?.curves;
  return own
    ? { ...curvePair(state, undefined), own }
    : curvePair(state, state.receipts.get(pr.receipt ?? "") ?? measurementOf(state, pr));
}
