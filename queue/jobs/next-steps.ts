import type { Job } from "../../flows/flow.ts";
import type { Decision } from "../../flows/schedule.ts";
import { schedule } from "../../flows/schedule.ts";
import { differenceOfMain } from "../../run/judging/same.ts";
import type { State } from "../../run/state.ts";
import { MEND_JOB } from "../owner/mender.ts";
import { returnEvents } from "../train/replacing.ts";
import { planTrain, trainEvents } from "../train/train.ts";

/** The whole of pfc's scheduling: what the flow wants, and what the merge train does. */
export function nextSteps(state: State, now: number): Decision {
  // Before the schedule, which would end a run that has no ready pull request.
  const returned = returnEvents(state);
  if (returned.length > 0) return { events: returned, jobs: [], over: false, wakeAt: now };
  const decision = schedule(state, now);
  if (decision.events.length > 0 || decision.over) return decision;
  const train = planTrain(state);
  const events = trainEvents(state, train);
  const mends = differenceOfMain(state) && state.behaviour.unmended === undefined;
  const ids = [...train.tasks.map(({ id }) => id), ...(mends ? [MEND_JOB] : [])];
  const tasks = ids.map((id): Job => ({ id, kind: "merge", queue: "merge", priority: 1 }));
  return { ...decision, events, jobs: events.length > 0 ? [] : [...decision.jobs, ...tasks] };
}
