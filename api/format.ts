// The dashboard writes numbers as the terminal does.

export { showGain, showScore } from "../run/scores.ts";
export { dollars, showDuration } from "../run/units.ts";
