import { createHmac } from "node:crypto";
import { sha256 } from "../../platform/sha256.ts";
import { subjectOf } from "../../queue/evaluation/forecast.ts";
import { judgingOf } from "../../run/judging/noise.ts";
import { measurementOf } from "../../run/lookups.ts";
import type { RefusalCause } from "../../run/refusal-cause.ts";
import type { PullRequest } from "../../run/state.ts";
import { beats, showGain, showScore } from "../../score/gain.ts";
import { clip, oneLine } from "../../text/words.ts";
import type { Engine } from "../server/engine.ts";
import { bridgedPulls } from "./inbound.ts";
import { eachOf } from "./retried-task.ts";
import { type CommitStatus, MERGE_LABEL, type Upstream } from "./upstream.ts";

interface PullResult extends CommitStatus {
  receipt?: string;
}

const CAUSES: Partial<Record<RefusalCause, string>> = {
  undecided: "; undecided",
  conflict: "; conflicts",
  guard: "; breaks a guard",
  holdout: "; does not pass the holdout",
  vetoed: "; vetoed by the reviewer",
  unmeasured: "; the machine failed",
};

/** What the forge should say of a pull request. It quotes no log: those can hold secrets. */
async function statusOn({ run, evaluations }: Engine, pr: PullRequest): Promise<PullResult> {
  const { state } = run;
  const { policy } = evaluations;
  const measured = state.receipts.get(pr.receipt ?? "") ?? measurementOf(state, pr);
  const receipt = pr.receipt ?? measured?.receipt;
  if (pr.state === "merged") return { state: "success", description: `Merged: ${pr.reason}`, receipt };
  const { obstacle, judged, base } = await subjectOf(run, pr, state.main);
  const { score = null, failure } = measured ?? {};
  const main = state.main.score ?? 0;
  // If main has moved since the draft began, the draft is compared with its own base, as `pfc evaluate` does.
  const stale = judged === "base" && pr.state !== "refused";
  const rival = stale ? base : main;
  const numbers =
    score === null
      ? undefined
      : `${showScore(score)} against main's ${showScore(main)}${stale ? ` and its base's ${showScore(base)}` : ""}, ${showGain(policy.goal, score, rival)}${stale ? " than that" : ""}`;
  // Under noise, only a comparison in pairs can be set beside main.
  const paired = measured?.verdict?.interval ? measured.verdict.reason : undefined;
  const noisy = judgingOf(state).needsPartner && score !== null;
  const figures = noisy ? (paired ?? `One run scored ${showScore(score)}, and scores are noisy`) : numbers;
  const result = obstacle ? `It ${obstacle.text}` : failure ? `It failed at the ${failure.stage} stage` : figures;
  if (pr.state === "refused")
    return {
      state: "failure",
      description: `Refused: ${result ?? "it has no score"}${CAUSES[pr.cause ?? "worse"] ?? ""}`,
      receipt,
    };
  if (pr.state === "ready" || !result)
    return { state: "pending", description: pr.state === "ready" ? "Waiting in the merge train" : "Being measured" };
  const better = !obstacle && score !== null && (noisy || beats(policy, score, rival));
  return { state: better ? "success" : "failure", description: result, receipt };
}

/** Keeps one commit status and one comment on each of the forge's pull requests up to date. */
export function reportToForge(engine: Engine, upstream: Upstream, secret: string): Promise<void> {
  const { run } = engine;
  const { id: runId, bridge } = run.state;
  return eachOf(bridgedPulls(run.state), async ([number, pr]) => {
    const decided = pr.state === "merged" || pr.state === "refused";
    const posted = bridge.posted.get(number);
    if (pr.state === "closed" || pr.state === "replaced" || (decided && posted?.decided === pr.id)) return;
    const { receipt, state, description } = await statusOn(engine, pr);
    const text = [
      // An indented block is never read as Markdown, and file names are the author's text.
      `**pfc** on ${pr.commit}:\n\n    ${oneLine(description, 1000)}`,
      receipt && `Receipt \`${receipt}\`, on the branch \`${upstream.settings.receipts_branch}\`.`,
      pr.state === "draft" && state === "success" && `To have it merged, add the label \`${MERGE_LABEL}\`.`,
    ]
      .filter(Boolean)
      .join("\n\n");
    const digest = sha256(text);
    if (posted?.digest === digest) return;
    // Nobody else can work this marker out, so the first comment that has it is pfc's own.
    const marker = `<!-- pfc ${createHmac("sha256", secret).update(`comment ${runId} ${number}`).digest("hex").slice(0, 16)} -->`;
    await upstream.setStatus(pr.commit, { state, description: clip(oneLine(description), 140) });
    await upstream.keepComment(number, marker, text);
    run.record({ type: "bridge_posted", number, digest, decided: decided ? pr.id : undefined });
  });
}
