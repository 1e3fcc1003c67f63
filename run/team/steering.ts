import { LIMITS } from "../../settings/limits.ts";
import { Refusal } from "../../text/errors.ts";
import type { NewEvent } from "../events.ts";
import type { State } from "../state.ts";

/** The event for the owner's note, which stands as a rule unless it is for `once`. None if that rule stands already. */
export function steering(
  state: State,
  text: string,
  lane: string | undefined,
  once: boolean,
): { rule?: number; events: NewEvent[] } {
  if (once) return { events: [{ type: "steered", lane, text }] };
  const same = state.rules.find((rule) => rule.text === text && rule.lane === lane);
  if (same) return { rule: same.id, events: [] };
  const length = state.rules.reduce((sum, rule) => sum + rule.text.length, text.length);
  if (state.rules.length >= LIMITS.rules || length > LIMITS.ruleText) {
    throw new Refusal(
      `Standing rules are in every prompt, so the limit is ${LIMITS.rules} rules and ${LIMITS.ruleText} characters in all. Make room with pfc steer --list and --drop ID, or send this with --once.`,
    );
  }
  const rule = state.lastRule + 1;
  return { rule, events: [{ type: "steered", lane, text, rule }] };
}
