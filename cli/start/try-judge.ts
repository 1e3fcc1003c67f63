// What `pfc doctor` can tell of whether an evaluator would refuse a bad change: the probe, `same` and the trials.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Measured } from "../../api/orders.ts";
import { trialProblem } from "../../flows/prepare/drafts.ts";
import { sandboxFor } from "../../machine/environment.ts";
import { sameProblem } from "../../queue/evaluation/same.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Workspace } from "../../run/events.ts";
import { PREPARED_FOLDER, TRIALS } from "../../run/prepare/preparation.ts";
import { trialText } from "../../run/views/status/preparation.ts";
import { percent } from "../../score/gain.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import type { Settings } from "../../settings/settings.ts";
import { messageOf } from "../../text/errors.ts";
import { count } from "../../text/words.ts";
import type { Finding } from "./finding.ts";

export function probeFindings({ probe }: Settings, problem: string | undefined): Finding[] {
  const detail = problem ?? "Each command notices when the files that lanes may change are spoiled.";
  return probe ? [{ check: "probe", state: problem ? "failed" : "ok", detail }] : [];
}

export function sameFindings(policy: Policy, settings: Settings, measured: Measured): Finding[] {
  const finding = (state: Finding["state"], ...parts: unknown[]): Finding[] => [
    { check: "same", state, detail: parts.filter(Boolean).join(" ") },
  ];
  const { seeds = 0, timed_runs = 0, bytes = 0, left_out = 0, seeded, timed_problem } = measured.same ?? {};
  const problem = sameProblem(policy, measured);
  if (problem) return finding("failed", problem);
  if (seeds + timed_runs === 0)
    return settings.same === false || !scoreIsTime(policy, measured.format)
      ? []
      : finding(
          "warning",
          "The score is a time, and nothing compares what the program does.",
          timed_problem && `The timed command cannot serve, since ${timed_problem}`,
          "A run has its preparer write that check. With no preparer, set same, or every merge is flagged.",
        );
  const commands = [seeds > 0 && `\`${policy.same}\``, timed_runs > 0 && "every timed run"]
    .filter(Boolean)
    .join(" and of ");
  return finding(
    seeded === false ? "warning" : "ok",
    `The exit status, stdout and PFC_OUT of ${commands} must be the baseline's. That is ${count(bytes, "byte")} here.`,
    left_out > 0 && `${percent(left_out / bytes)} of it varies between two runs on one seed, and is left out.`,
    seeded && "Another seed gives another result.",
    seeded === false && "The seed changes nothing, so only one input is compared. Make the inputs from PFC_SEED.",
  );
}

/** Puts each patch in `.pfc/trials` before the gate. */
export async function trialFindings(workspace: Workspace, settings: Settings): Promise<Finding[]> {
  if (!existsSync(join(workspace.dir, PREPARED_FOLDER, TRIALS))) return [];
  try {
    const { rehearse } = await import("../../forge/server/rehearsal.ts");
    const { sandbox } = sandboxFor(settings);
    // Doctor has run the probe already.
    const rehearsal = { workspace, settings: { ...settings, probe: false }, sandbox };
    const { trials } = await rehearse({ ...rehearsal, signal: new AbortController().signal });
    return trials.map((trial) => {
      const problem = trialProblem(trial);
      return { check: "trial", state: problem ? "failed" : "ok", detail: problem ?? `${trialText(trial)}.` };
    });
  } catch (error) {
    return [{ check: "trial", state: "failed", detail: `The trials could not be run: ${messageOf(error)}` }];
  }
}
