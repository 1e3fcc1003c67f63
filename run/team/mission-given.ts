import type { AuditVerdict, NextMission } from "./replies.ts";

/** The new mission that a verdict gives its lane, if it gives one. */
export function missionGiven(verdict: AuditVerdict): NextMission | undefined {
  if (verdict.verdict === "continue") return undefined;
  return verdict.verdict === "redirect" ? verdict.replacement : verdict.next_mission;
}
