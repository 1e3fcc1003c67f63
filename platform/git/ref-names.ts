// The refs of the central repository. The hooks and the server must agree on them.

export const HEADS = "refs/heads/";
export const MAIN_REF = "refs/heads/main";
export const LEDGER_REF = "refs/heads/receipts";
export const READY_REFS = "refs/pfc/ready/";
export const LANE_REFS = "refs/pfc/lanes/";
/** What a lane held before a mission with `start_from`. */
export const EARLIER_REFS = "refs/pfc/earlier/";
export const DELIVERABLE_REFS = "refs/pfc/deliverables/";
export const KEPT_REF = "refs/pfc/kept";
export const SUBMODULE_REFS = "refs/pfc/submodules/";

/** The id by which Git says that there is no object. */
export const NO_OBJECT: string = "0".repeat(40);
