import { setTimeout as delay } from "node:timers/promises";
import { clearGitLocks, STALE_LOCK_MS } from "../../platform/git/locks.ts";
import type { Check } from "../../receipts/checks.ts";
import type { NewEvent } from "../../run/events.ts";
import { backoff } from "../../run/fold/shared.ts";
import { scoreOf } from "../../run/lookups.ts";
import type { PullRequest, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { messageOf } from "../../text/errors.ts";
import { clip, oneLine } from "../../text/words.ts";
import type { Choice } from "../train/choice.ts";
import { undecidable } from "../train/choice.ts";
import type { Task } from "../train/plan.ts";
import { planTrain } from "../train/train.ts";
import { stepsLost } from "./lost-steps.ts";
import type { Pulls } from "./pulls.ts";
import { pushStep, quoted } from "./push-step.ts";
import { landingChange } from "./receipts.ts";
import { buildCar } from "./screen.ts";
import type { Signer } from "./signer.ts";

const TRIES = 6;

export function refusalEvent(
  state: State,
  pr: PullRequest,
  { cause, reason, measurement, checks }: Extract<Choice, { is: "refuse" }> & { checks?: Check[] },
): NewEvent {
  const score = measurement ? measurement.score : scoreOf(state, pr);
  const listed = checks?.map((check) => ({ ...check, evidence: clip(check.evidence, 300) }));
  return {
    type: "pr_refused",
    pr: pr.id,
    cause,
    reason: clip(reason, 5000),
    score,
    receipt: measurement?.receipt,
    checks: listed,
  };
}

/** Does the merge train's work on the repository: it builds cars, lands them, and refuses them. */
export class Merger {
  constructor(
    private readonly run: Runtime,
    private readonly signer: Signer,
    private readonly pulls: Pulls,
  ) {}

  /** Does the task with this id, for as long as the train wants it. */
  async perform(id: string): Promise<void> {
    for (let failures = 1; ; failures++) {
      const task = planTrain(this.run.state).tasks.find((one) => one.id === id);
      if (!task) return;
      try {
        if (task.is === "build") return await this.build(task);
        if (task.is === "reopen") return await this.pulls.reopen(task.pr);
        return await (task.is === "land" ? this.land(task) : this.refuse(task.pr, task));
      } catch (error) {
        this.run.log.warn({ pr: task.pr.id, error: messageOf(error) }, "a merge failed");
        if (failures === TRIES) return this.refuse(task.pr, undecidable(messageOf(error)));
        await delay(backoff(failures, 250, 10_000));
        await clearGitLocks(this.run.folder.repo, STALE_LOCK_MS);
      }
    }
  }

  private async build({ pr, base }: Task): Promise<void> {
    const { adoptions } = this.run.state;
    const known = adoptions.length;
    const car = await buildCar(this.run, base, pr);
    // The owner may have changed what can land meanwhile.
    if (adoptions.length === known) this.run.record({ type: "car_built", pr: pr.id, base: base.tree, ...car });
  }

  private refuse(pr: PullRequest, refusal: Parameters<typeof refusalEvent>[2]): Promise<void> {
    return this.pulls.refuse(pr, refusalEvent(this.run.state, pr, refusal));
  }

  private async land(task: Extract<Task, { is: "land" }>): Promise<void> {
    const { run } = this;
    const { pr, base, judged, displaces } = task;
    const change = landingChange(run.state, task);
    const measurement = change ? await this.signer.reissue(judged.measurement, change) : judged.measurement;
    const lost = displaces ? await stepsLost(run, base, pr.commit, pr.tree) : [];
    await this.signer.contexts.lookAgain();
    // The owner may have stepped in meanwhile, or the data may have changed.
    if (!planTrain(run.state).tasks.some(({ id }) => id === task.id)) return;
    const message = [
      `Merge #${pr.id} from ${pr.lane}: ${oneLine(pr.title)}`,
      quoted(pr.hypothesis),
      judged.verdict.reason,
    ]
      .filter(Boolean)
      .join("\n\n");
    await pushStep(run, this.pulls, { main: base, head: pr.commit, measurement, message, lost });
  }
}
