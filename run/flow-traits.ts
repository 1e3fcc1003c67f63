import { FIRST_LANE, type Settings } from "../settings/settings.ts";

/** What a flow is, for all the code outside its folder. Nothing there goes by a flow's name. */
export interface FlowTraits {
  /** Whether lanes open pull requests that the gate decides. */
  gated: boolean;
  /** The one lane that writes in the user's workspace. Every other works in a clone of its own. */
  workspaceLane?: string;
  /** What the owner takes in the end: main, the workspace as it stands, or a branch for each lane. */
  result: "main" | "workspace" | "branches";
  /** Whether a coordinator audits the lanes. */
  audits?: boolean;
  /** Whether a lane that reports `done` rests until there is news for it. */
  rests?: boolean;
  /** Whether a run ends without a budget. */
  endsByItself?: boolean;
}

export const GATED: FlowTraits = { gated: true, result: "main" };
export const IN_WORKSPACE: FlowTraits = { gated: false, result: "workspace", workspaceLane: FIRST_LANE };

/** Whether a run ends although nobody knows what it costs. */
export function isBounded({ budget }: Settings, { endsByItself = false }: FlowTraits): boolean {
  return endsByItself || budget.duration !== undefined || budget.turns !== undefined;
}
