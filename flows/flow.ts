import * as z from "zod";
import type { Ending, NewEvent } from "../run/events.ts";
import type { FlowTraits } from "../run/flow-traits.ts";
import type { Audit, Lane, Reducers, Session, State } from "../run/state.ts";
import type { Runtime } from "../run/store/runtime.ts";
import type { Brief } from "../run/team/brief.ts";
import type { AuditAnswer, Purpose } from "../run/team/replies.ts";
import type { FlowEntry } from "../settings/catalogue.ts";
import type { Settings } from "../settings/settings.ts";

/**
 * The kinds of job. `workspace` is a turn that only the server's own worker can take, and `merge` runs in the server
 * itself.
 */
export type QueueName = "turn" | "workspace" | "evaluate" | "merge";

export type Job = { id: string; queue: QueueName; priority: number } & (
  | { kind: "session"; purpose: Purpose; lane?: string }
  | { kind: "evaluation"; evaluation: number }
  | { kind: "merge" }
);

/** The current time. It also remembers the next moment that a rule has asked about, so that the loop can wake then. */
export class Clock {
  next = Number.POSITIVE_INFINITY;

  constructor(readonly now: number) {}

  /** Whether `time` has come. If it has not, the loop will wake when it does. */
  reached(time: number): boolean {
    if (time > this.now) this.next = Math.min(this.next, time);
    return time <= this.now;
  }
}

/** Reads a flow's own settings. Each object is parsed once, since the scheduler asks after every event. */
export function settingsReader<S extends z.ZodRawShape>(
  shape: S,
): (state: Pick<State, "settings">) => z.infer<z.ZodObject<S>> {
  const schema = z.object(shape);
  const read = new WeakMap<Settings, z.infer<typeof schema>>();
  return ({ settings }) => {
    const own = read.get(settings) ?? schema.parse(settings);
    read.set(settings, own);
    return own;
  };
}

/** Why each deliverable that no longer matches its hashes is damaged, by id. */
export type Damage = Map<string, string>;

/** What a flow with a coordinator gives the code that runs the coordinator's sessions. */
export interface Audits {
  skill: string;
  timeout(state: State): string;
  /** The files that the coordinator reads. */
  evidence(run: Runtime, audit: Audit): Promise<Record<string, string>>;
  /** The events of an answer, or what is wrong with it. */
  decide(state: State, audit: Audit, answer: AuditAnswer, damage: Damage): NewEvent[] | string;
}

/** What sets one flow apart. Each function is pure unless it takes the `Runtime`, and the server does the rest. */
export interface Flow extends FlowEntry {
  audits?: Audits;
  traits(settings: Settings): FlowTraits;
  reducers?: Reducers;
  /** Starts what the flow needs beside a live run, and returns how to end it. */
  attach?(run: Runtime): (() => Promise<void>) | undefined;
  /** What the flow adds to a session's prompt. */
  brief?(state: State, session: Session): Partial<Brief>;
  skill(state: State): string;
  /** The events that follow from the state, such as a hold or an audit. It is called again until it returns none. */
  events(state: State, clock: Clock): NewEvent[];
  /** Whether a lane whose pause is over may start its next turn. */
  mayStart?(state: State, lane: Lane, clock: Clock): boolean;
  /** Whether a running session is still wanted. */
  mayGoOn?(state: State, session: Session, clock: Clock): boolean;
  /** Further sessions that the flow wants, such as an audit. */
  jobs?(state: State, clock: Clock): Job[];
  /** Whether the run should go on although no lane can take a turn. */
  busy?(state: State, clock: Clock): boolean;
  ending?(state: State, clock: Clock): Ending | undefined;
}
