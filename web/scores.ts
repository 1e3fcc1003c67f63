import type { Status } from "../run/views/status-schema.ts";

/** The two scores that the dashboard leads with. Under noise, those of the final comparison replace all earlier ones. */
export function scoresOf({ noisy, confirmed, rescored, baseline, best }: Status): {
  start: number | null;
  best: number | null;
} {
  return noisy && confirmed
    ? { start: confirmed.before, best: confirmed.score }
    : { start: (rescored ?? baseline).score, best };
}
