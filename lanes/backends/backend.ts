import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type * as z from "zod";
import type { SessionOrder, SessionResult } from "../../api/orders.ts";
import type { Channel, WorkerEnvironment } from "../../machine/environment.ts";
import type { Env } from "../../platform/git/git.ts";
import type { Supervised } from "../../platform/process.ts";
import type { Metering } from "../../run/events.ts";
import type { Agent, AgentForm } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Pricer } from "../prices.ts";
import type { Extras } from "./extras.ts";
import type { Home } from "./home.ts";

export type Answer = Pick<SessionResult, "outcome" | "reply" | "error" | "hitch">;

export const OVERSIZED: Answer = { outcome: "failed", error: "the reply is over the limit of 1 MiB" };

export interface SessionContext {
  order: SessionOrder;
  environment: WorkerEnvironment;
  channel: Channel;
  /** This session's own folder, which the agent can write. */
  dir: string;
  /** The top of the files that the agent works on. */
  root: string;
  cwd: string;
  prompt: string;
  price: Pricer;
  /** Aborts when the session must end. A backend that `windsDown` then has a few seconds before the agent is killed. */
  closing: AbortSignal;
  /**
   * Notes that the backend leaves for the session's result: whether it counted all usage, and any clue to a failure.
   */
  remarks: { metering?: Metering; clue?: string; refusedWrite?: string };
}

export interface Invocation {
  argv: string[];
  env: Env;
  /** What else the CLI must be able to read. */
  readOnly?: string[];
}

/** One kind of agent program. */
export interface Backend extends AgentForm {
  /** Where its login is kept, and the variables that hold its keys. Evaluations see neither. */
  homes(settings: Settings, agent?: Agent): Home[];
  keys?: RegExp;
  /** Files of its login that lie outside those folders. */
  loginFiles?(): string[];
  /** The command that logs it in. */
  login?: string;
  windsDown?: boolean;
  /** The agent never reports its tokens or its cost. */
  unmetered?: boolean;
  /** Whether it gives dollars itself, so that pfc needs no price for the model. */
  reportsDollars?(agent: Agent): boolean;
  /** Whose price list applies to its tokens. Without one, it reports its own cost. */
  pricedBy?: string;
  /** Whether it writes its reply to `PFC_REPLY`. */
  repliesInFile?: boolean;
  /** The user's own MCP servers and hooks, which every turn in `dir` starts. */
  extras?(settings: Settings, dir: string): Promise<Extras>;
  /** Throws if the program is missing or not logged in. This calls no model, so it costs nothing. */
  check(agent: Agent, settings: Settings, dir: string, thorough: boolean): Promise<void>;
  invoke(context: SessionContext): Promise<Invocation>;
  /** Follows the agent until it has answered or exited. If there is no answer, the caller works out why. */
  follow(context: SessionContext, child: Supervised): Promise<Answer | undefined>;
}

export function linesFrom(stream: Readable): AsyncIterable<string> {
  const lines = createInterface({ input: stream });
  stream.on("close", () => lines.close());
  return lines;
}

/** The lines of a stream that are JSON of a known shape. A CLI's other events are of no concern. */
export async function* eventsOf<T>(stream: Readable, schema: z.ZodType<T>): AsyncGenerator<T> {
  for await (const line of linesFrom(stream)) {
    const event = parseLine(line, schema);
    if (event) yield event;
  }
}

export function parseLine<T>(line: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}
