import type { Draft, Ending } from "../run/events.ts";
import type { Purpose } from "../run/replies.ts";
import type { Lane, Session, State } from "../run/state.ts";

/** `workspace` is a turn that only the server's own worker can take; `integrate` runs in the server itself. */
export type QueueName = "turn" | "workspace" | "evaluate" | "integrate";

export type Job = { id: string; queue: QueueName; priority: number } & (
  | { kind: "session"; purpose: Purpose; lane?: string }
  | { kind: "evaluation"; evaluation: number }
  | { kind: "integration" }
);

/** The time, and a record of the moments that a decision is waiting for. */
export class Clock {
  next = Number.POSITIVE_INFINITY;

  constructor(readonly now: number) {}

  /** Whether `time` has come. If it has not, the loop will wake when it does. */
  reached(time: number): boolean {
    if (time > this.now) this.next = Math.min(this.next, time);
    return time <= this.now;
  }
}

/** What sets one flow apart. Each member is a pure function; the runtime does the rest. */
export interface Flow {
  skill(state: State): string;
  /** What follows from the state, such as a hold or an audit. Asked again after each answer, until it is empty. */
  events(state: State, clock: Clock): Draft[];
  /** Whether a rested lane may start its next turn. */
  mayStart?(state: State, lane: Lane, clock: Clock): boolean;
  /** Whether a running session is still wanted. */
  mayGoOn?(state: State, session: Session, clock: Clock): boolean;
  /** Sessions beside the plan and the lanes' turns. */
  jobs?(state: State, clock: Clock): Job[];
  /** Whether the run should go on although no lane can take a turn. */
  busy?(state: State, clock: Clock): boolean;
  ending?(state: State, clock: Clock): Ending | undefined;
}
