// Who sees what, in a run with hidden data or a holdout. Whatever is not opened to lanes here is closed to them.

import { hasSecrets } from "../receipts/policy.ts";
import type { Settings } from "../settings/settings.ts";
import type { RunEvent } from "./events.ts";
import type { Caller } from "./store/tokens.ts";
import type { Status } from "./views/status/status-schema.ts";

/** A caller with no token is treated as a lane, since it may be a lane that left its token out. */
export const ANYONE: Caller = { name: "anyone", role: "viewer" };

export function seesAll(settings: Settings, caller: Caller): boolean {
  const outsider = caller.role === "lane" || caller.session !== undefined || caller === ANYONE;
  return !outsider || !hasSecrets(settings);
}

const OPEN_EVENTS = new Set<RunEvent["type"]>([
  ...(["run_started", "run_resumed", "planned", "turn_started", "turn_ended", "checkpoint_saved"] as const),
  ...(["steered", "rule_dropped", "lane_held", "lane_released", "artifact_stored", "tree_refused"] as const),
  ...(["pr_opened", "pr_updated", "pr_ready", "pr_merged", "pr_refused", "pr_replaced", "pr_closed"] as const),
  ...(["main_moved", "merge_reviewed", "audit_opened", "audit_decided", "round_started"] as const),
]);

/** An event as lanes may see it, if they may. */
export function eventForLanes(event: RunEvent): RunEvent | undefined {
  if (event.type === "receipt_issued") return { ...event, for_owner: undefined };
  // An error's message may quote the baseline's output.
  if (event.type === "run_stopping" || event.type === "run_ended")
    return event.reason === "error" ? { ...event, message: "" } : event;
  return OPEN_EVENTS.has(event.type) ? event : undefined;
}

export function statusForLanes(status: Status): Status {
  const headline = status.headline.filter(({ code }) => code === "score");
  return { ...status, headline, attention: [], holdout: null, flags: [], evaluations: [], message: null };
}
