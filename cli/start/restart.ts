import type { State } from "../../run/state.ts";
import type { Settings } from "../../settings/settings.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";

// What happens when the same `pfc run` command is given again, as a service manager does after every failure.

const MOST_HELD_ENDINGS = 3;

/**
 * Whether to resume the run `state`, or else to start a new one. Throws if either would only pay for the same failure
 * again.
 */
export function resumesByItself(state: State, mode: Settings["resume_mode"]): boolean {
  const { id, ended, lanes, policy, baseline, plan, prepare, heldEndings } = state;
  const paid = state.cost > 0 || [...state.agents.values()].some(({ metering }) => metering);
  const repeats =
    (ended?.reason === "error" && plan.started + prepare.started > 0) ||
    (ended?.reason === "held" && heldEndings >= MOST_HELD_ENDINGS);
  if (repeats && (paid || mode === "always")) {
    throw new Refusal(
      `Run ${id} has the same task, and failed: ${oneLine(ended?.message ?? "", 400)}\nStarting again would cost money again, so nothing was started. Once the cause is mended, add --resume ${id}. For a new run, add -p resume_mode=fresh.`,
    );
  }
  // That run's baseline failed, and the user may have mended the workspace since.
  if (ended && policy && !baseline.measurement && prepare.started === 0) return false;
  return mode === "always" || lanes.size === 0 || !ended || ended.reason === "user" || ended.reason === "held";
}
