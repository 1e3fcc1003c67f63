import { showDuration } from "../../text/units.ts";
import { count } from "../../text/words.ts";
import { isAwaited, traitsOf } from "../purposes.ts";
import type { Evaluation, State } from "../state.ts";

// What someone who waits for an evaluation is told.

function aheadOf({ evaluations }: State, own: Evaluation): Evaluation[] {
  const first = (one: Evaluation): boolean => one.place < own.place || (one.place === own.place && one.id < own.id);
  return [...evaluations.values()].filter((one) => one !== own && (one.running || first(one)));
}

/** One line for each evaluation of `lane` that a caller waits for. The owner waits for those of no lane too. */
export function waitingLines(
  state: State,
  lane: string,
  isOwner: boolean,
  now: number,
): { stage: string; text: string }[] {
  return [...state.evaluations.values()]
    .filter((one) => (one.lane === undefined ? isOwner : one.lane === lane && isAwaited(one)))
    .map((one) => {
      const ahead = aheadOf(state, one).length;
      const text = one.running
        ? `running for ${showDuration(now - one.since)}`
        : `waiting for a slot, behind ${count(ahead, "evaluation")}`;
      return { stage: `${one.id} ${one.running || ahead}`, text: `${traitsOf(one).doing}: ${text}` };
    });
}
