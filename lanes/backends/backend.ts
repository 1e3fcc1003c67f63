import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type * as z from "zod";
import type { SessionOrder, SessionResult } from "../../api/orders.ts";
import type { Channel, WorkerEnvironment } from "../../machine/environment.ts";
import type { Env } from "../../platform/git/git.ts";
import type { Supervised } from "../../platform/process.ts";
import type { Mounts } from "../../platform/sandbox.ts";
import type { Outcome } from "../../run/events.ts";
import type { Agent, AgentForm } from "../../settings/agents.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Pricer } from "../prices.ts";

export type Answer = Pick<SessionResult, "outcome" | "reply" | "error">;

export const OVERSIZED: Answer = { outcome: "failed", error: "the reply is over the limit of 1 MiB" };

export interface SessionContext {
  order: SessionOrder;
  environment: WorkerEnvironment;
  channel: Channel;
  /** This session's own folder, which the agent can write. */
  dir: string;
  /** The top of the files that the agent works on. */
  root: string;
  prompt: string;
  price: Pricer;
}

export interface Invocation {
  argv: string[];
  env: Env;
  /** What the CLI itself needs of the machine. */
  mounts: Partial<Pick<Mounts, "shared" | "hidden" | "readOnly">>;
}

/** One kind of agent program. */
export interface Backend extends AgentForm {
  /** The paths that hold its login, and the variables that hold its keys. Evaluations see neither. */
  homes(): string[];
  keys?: RegExp;
  /** Whose price list applies to its tokens. Without one, it reports its own cost. */
  pricedBy?: string;
  /** Whether it writes its reply to `PFC_REPLY`. */
  repliesInFile?: boolean;
  /** Throws if what can be checked for free is amiss: that the program is there, and has a login. */
  check(agent: Agent, settings: Settings, dir: string): Promise<void>;
  invoke(context: SessionContext): Promise<Invocation>;
  /** Follows the agent until it has answered or gone. With no answer, the caller explains how it went. */
  converse(context: SessionContext, child: Supervised): Promise<Answer | undefined>;
}

/** The lines of a stream that are JSON of a known shape. A CLI's other events are of no concern. */
export async function* eventsOf<T>(stream: Readable, schema: z.ZodType<T>): AsyncGenerator<T> {
  const lines = createInterface({ input: stream });
  stream.on("close", () => lines.close());
  for await (const line of lines) {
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

/** Tells a provider that is busy, which is worth waiting for, from a bad login and from other failures. */
export function outcomeOfError(message: string, status?: number | null): Outcome {
  const code = status ?? Number(/\b(?:status:?|API Error:) (\d{3})\b/i.exec(message)?.[1]);
  if (
    code === 401 ||
    /not logged in|invalid api key|\/login\b|token (has )?(expired|been revoked)|sign in again/i.test(message)
  )
    return "login_failed";
  const busy = /rate.?limit|usage limit|hit your .*limit|overloaded|high demand|at capacity/i.test(message);
  return code === 429 || code >= 500 || busy ? "rate_limited" : "failed";
}
