// When the preparer runs, and what its answer becomes.

import type { SessionResult } from "../../api/orders.ts";
import type { Ending, NewEvent } from "../../run/events.ts";
import { leftOpen, PreparerReply } from "../../run/prepare/preparation.ts";
import { isPreparing, PREPARER_TRIES } from "../../run/prepare/preparing.ts";
import type { State } from "../../run/state.ts";
import { parseReply } from "../../run/team/replies.ts";
import type { Clock, Job } from "../flow.ts";
import { settingsWith } from "./drafts.ts";

export const REHEARSAL_JOB = "rehearsal";

/** Testing costs no money, so work that is paid for is tested even if the run is stopping. */
export function isRehearsing(state: State): boolean {
  return isPreparing(state) && state.prepare.untested === true;
}

export function preparerJobs(state: State, clock: Clock): Job[] {
  const { prepare, stopping } = state;
  if (isRehearsing(state)) return [{ id: REHEARSAL_JOB, kind: "merge", queue: "merge", priority: 1 }];
  if (!isPreparing(state) || stopping || prepare.session || !clock.reached(prepare.notBefore)) return [];
  return [{ id: `prepare.${prepare.started + 1}`, kind: "session", purpose: "prepare", queue: "turn", priority: 2 }];
}

/** Its files are kept however a session ended, so that the next one goes on from them. */
export function preparerEvents(state: State, result: SessionResult): { events: NewEvent[]; error?: string } {
  const { files = state.prepare.files, outcome } = result;
  const left = (error?: string): ReturnType<typeof preparerEvents> => ({
    events: result.files ? [{ type: "preparation_left", files }] : [],
    error,
  });
  if (outcome !== "ok") return left();
  const read = parseReply(PreparerReply, result.reply ?? "");
  if ("error" in read) return left(read.error);
  const settings = settingsWith(state.ownSettings, read.reply.settings);
  if (typeof settings === "string") return left(settings);
  const reply = { ...read.reply, settings: leftOpen(state.ownSettings, read.reply.settings) };
  return { events: [{ type: "preparation_left", files, reply }] };
}

export function preparerEnding(state: State): Ending | undefined {
  const { prepare, prepared } = state;
  if (prepare.only && prepared) return { reason: "finished", message: "The evaluator is prepared." };
  if (!isPreparing(state) || Math.max(prepare.failures, prepare.cutShort) < PREPARER_TRIES) return undefined;
  return {
    reason: "error",
    message: `The preparer gave no sound evaluator in ${PREPARER_TRIES} tries, so no lane was started.\n${prepare.error}`,
  };
}
