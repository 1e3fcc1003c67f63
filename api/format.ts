// What the dashboard shares with the terminal and the server.

export { showGain, showScore } from "../run/scores.ts";
export { dollars, showDuration } from "../run/units.ts";
export { missionGiven } from "../run/verdicts.ts";
