// A timer that prints 0.12, and 0.11 one time in four, can look exact for several runs. The digits tell when that may be.

/** Scores this many steps of their last digit apart may differ by rounding alone. */
const FEW_STEPS = 4;
/** So many equal results in a row are no luck. A noisy win needs as many pairs. */
export const SURE_RUNS = 9;
/** Below this many steps in all, a step is so large a share of the score that it can hide a machine's noise. */
export const FINE_STEPS = 200;

/** The value of the last digit that any of `scores` has: 0.01 for 0.12 and 0.1, and 1 for whole numbers. */
export function stepOf(scores: readonly number[]): number {
  const places = scores.map((score) => {
    const [digits = "", exponent] = score.toExponential().split("e");
    return (digits.split(".")[1]?.length ?? 0) - Number(exponent);
  });
  return 10 ** -Math.max(0, ...places);
}

export function isFewSteps(score: number, other: number): boolean {
  return score !== other && Math.abs(score - other) < (FEW_STEPS + 0.5) * stepOf([score, other]);
}

/** Whether a change of the machine's speed could turn one of these scores into the other, and keep it there. */
export function isCoarse(score: number, other: number): boolean {
  return isFewSteps(score, other) && Math.abs(other) < FINE_STEPS * stepOf([score, other]);
}
