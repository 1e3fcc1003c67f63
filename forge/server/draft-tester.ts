// Tests what the preparer has left. If that is sound, it becomes the run's baseline and policy.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { settingsWith, unsoundness } from "../../flows/prepare/drafts.ts";
import { MAIN_REF } from "../../platform/git/ref-names.ts";
import type { Sandbox } from "../../platform/sandbox.ts";
import type { Draft, TrialResult } from "../../run/prepare/preparation.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { Refusal } from "../../text/errors.ts";
import { clip } from "../../text/words.ts";
import { preparedCommit } from "./prepared-commit.ts";
import { type Rehearsal, rehearse } from "./rehearsal.ts";

type Machine = Pick<Rehearsal, "privateFiles" | "signal"> & { sandbox: Sandbox };

/** Returns how the gate answered the trials. Throws a Refusal that lists what is unsound. */
async function test(run: Runtime, draft: Draft, machine: Machine): Promise<TrialResult[]> {
  const { state, folder } = run;
  const { workspace, ownSettings, baseline } = state;
  const settings = settingsWith(ownSettings, draft.settings);
  if (typeof settings === "string") throw new Refusal(settings);
  const missing = draft.settings.link?.find((path) => !existsSync(join(workspace.dir, path)));
  if (missing) throw new Refusal(`link names ${missing}, which the owner does not have. Install packages in setup.`);
  const found = await rehearse({
    ...machine,
    workspace,
    settings,
    copyOf: { repo: folder.repo, commit: baseline.commit },
    prepared: draft,
    onTrial: (trial) => run.record({ type: "trial_answered", ...trial }),
  });
  const problems = unsoundness(settings, found);
  if (problems.length > 0) throw new Refusal(problems.map((problem) => `- ${problem}`).join("\n"));
  return found.trials;
}

export async function testDraft(run: Runtime, machine: Machine): Promise<void> {
  const { state, git } = run;
  const { reply, files } = state.prepare;
  if (!reply) return;
  const [draft, from] = [{ ...reply, files }, state.baseline.commit];
  try {
    const trials = await test(run, draft, machine);
    const baseline = await preparedCommit(git, from, state.workspace.subdir, files);
    await run.exclusively(async () => {
      await git.run(["update-ref", MAIN_REF, baseline.commit]);
      run.record({ type: "prepared", ...draft, from, baseline, trials });
    });
  } catch (error) {
    if (machine.signal.aborted) return;
    if (!(error instanceof Refusal)) throw error;
    run.record({ type: "preparation_rejected", reason: clip(error.message, 12_000) });
  }
}
