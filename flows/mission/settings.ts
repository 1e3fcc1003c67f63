import { number, positive, text, timeout } from "../../settings/types.ts";
import { settingsReader } from "../flow.ts";

export const MISSION_SETTINGS = {
  global_audit_hours: positive(168).nullable().default(6).describe("Between portfolio audits; null turns them off."),
  mission_deadline_hours: positive(168).default(6).describe("For a mission with no usable deadline of its own."),
  max_turns_without_outcome: number(1, 50, true).default(6).describe("Progress turns before a targeted audit."),
  interrupt_grace_seconds: number(0, 600).default(60).describe("From an interjection to closing that session."),
  audit_timeout: timeout.default("30m").describe("Limit for one coordinator session."),
  external_events: text.optional().describe("Path of a version-1 JSONL evidence stream."),
};

export const missionSettings = settingsReader(MISSION_SETTINGS);
