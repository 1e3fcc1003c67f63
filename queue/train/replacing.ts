import type { NewEvent } from "../../run/events.ts";
import type { PullRequest, State } from "../../run/state.ts";
import { listSome } from "../../text/words.ts";

// A lane has one ready pull request, so a newer one takes the place of the older. A change that the newer one lacks is
// not lost by that: its pull request is ready again once the lane has no other.

/** For each lane. A run that is ending decides them all first, so they must be few. */
const MOST_RETURNING = 8;

/** The event by which `newer` replaces `older`. `merge` is the merge of their two commits. */
export function replacement(
  { returning, branches }: State,
  older: PullRequest,
  newer: PullRequest,
  merge: { tree: string; conflicts: string[] },
): Extract<NewEvent, { type: "pr_replaced" }> {
  const event = { type: "pr_replaced", pr: older.id } as const;
  const by = `replaced by #${newer.id}`;
  if (merge.conflicts.length === 0 && merge.tree === newer.tree)
    return { ...event, reason: `${by}, which has its change too. Its own measurement is cancelled.` };
  const waiting = [...returning].filter((pr) => pr.lane === older.lane && branches.get(pr.branch) === pr).length;
  if (merge.conflicts.length === 0 && waiting < MOST_RETURNING) {
    const next = `It is ready again when you have no other ready, so keep its branch. To drop it: pfc pr close ${older.id}`;
    return {
      ...event,
      lacked: "returns",
      reason: `${by}, which lacks its change, and its measurement is cancelled. ${next}`,
    };
  }
  const why =
    merge.conflicts.length > 0
      ? `changes the same lines of ${listSome(merge.conflicts, 3)}`
      : `lacks its change, while ${waiting} more of yours wait`;
  const next = `It will not be measured. To submit it after #${newer.id} is decided: pfc pr ready ${older.id}`;
  return { ...event, lacked: "dropped", reason: `${by}, which ${why}. ${next}` };
}

/** Makes a replaced pull request ready again, if its lane has no other, and has left its branch alone. */
export function returnEvents({ returning, ready, branches, stopping, ended }: State): NewEvent[] {
  if (stopping?.now || ended) return [];
  const next = [...returning].find((pr) => !ready.has(pr.lane) && branches.get(pr.branch) === pr);
  return next ? [{ type: "pr_ready", pr: next.id }] : [];
}
