import { isAwaited } from "../purposes.ts";
import { type Method, wantBeside } from "./method.ts";

// Judging with `repeats: N`. The change and main are each run N times, in turns, and Welch's test decides.

export const fixed: Required<Method> = {
  assess: wantBeside,
  beside: (_, { repeats }, __, main) => ({ kind: "compare", main: main.commit, times: Math.max(2, Number(repeats)) }),
  // A lane's own runs never count toward a verdict, so one will do.
  alone: (_, { repeats }, evaluation) => ({ kind: "repeat", times: isAwaited(evaluation) ? 1 : Number(repeats) }),
};
