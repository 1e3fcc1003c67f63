import type { State } from "../state.ts";
import { exact } from "./exact.ts";
import { fixed } from "./fixed.ts";
import type { Method } from "./method.ts";
import { paired } from "./paired.ts";
import { pooled } from "./pooled.ts";

/** The cheapest way to judge that is sound for this run. Pairs always are. */
export function methodOf(state: State): Method {
  return [exact, fixed, pooled].find((method) => method.applies(state)) ?? paired;
}
