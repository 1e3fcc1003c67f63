import { type Judging, judgingOf } from "../judging/noise.ts";
import type { State } from "../state.ts";
import { exact } from "./exact.ts";
import { fixed } from "./fixed.ts";
import type { Method } from "./method.ts";
import { paired } from "./paired.ts";
import { pooled } from "./pooled.ts";

const METHODS: Record<Judging["method"], Method> = { exact, fixed, paired, pooled };

export function methodOf(state: State): Method {
  return METHODS[judgingOf(state).method];
}
