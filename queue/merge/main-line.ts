import { hasChange } from "../../platform/git/changes.ts";
import { MAIN_REF } from "../../platform/git/ref-names.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import { evaluatorFiles } from "../../receipts/path-rules.ts";
import { checkStep, type Step, stepsSince } from "../../receipts/step.ts";
import type { NewEvent } from "../../run/events.ts";
import type { PullRequest, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine, short } from "../../text/words.ts";
import { changeOf } from "./screen.ts";
import type { Signer } from "./signer.ts";

export const DISPLACES = "Pfc-Displaces";
const FILES_KEPT = 50;

function pullOf(state: State, { commit, parents }: Step): PullRequest | undefined {
  const matches = (pr: PullRequest): boolean => pr.commit === (parents[1] ?? commit) || pr.commit === commit;
  return (
    [...state.ready.values()].map(({ pr }) => pr).find(matches) ??
    state.prs.findLast((pr) => pr.state !== "merged" && matches(pr))
  );
}

/** Anyone can write a trailer, so one counts only if main's files differ from what that step left. */
async function displacedBy(
  { git, state }: Runtime,
  { tree }: Step,
  named: string[],
  merge: boolean,
): Promise<string[]> {
  const displaced: string[] = [];
  for (const move of merge && named.length > 0 ? state.moves.filter(({ commit }) => named.includes(commit)) : [])
    if (!(await hasChange(git, await changeOf(git, move), tree))) displaced.push(move.commit);
  return displaced;
}

async function eventsOf(run: Runtime, signer: Signer, step: Step): Promise<NewEvent[]> {
  const { git, state } = run;
  const { commit, tree } = step;
  const ledger = await signer.ledger();
  const [verdict, changes, message] = await Promise.all([
    checkStep(ledger, state.main, tree, false),
    changesBetween(git, state.main.tree, tree),
    git.list(["log", "-1", `--format=%s.%n%(trailers:key=${DISPLACES},valueonly)`, commit]),
  ]);
  if ("cause" in verdict || step.parents[0] !== state.main.commit) throw bypassed(run, commit);
  const { id: receipt, kind, lane, verdict: comparison, retried, owner, metrics } = verdict.receipt;
  const score = verdict.receipt.score ?? 0;
  const pr = kind === "adoption" ? undefined : pullOf(state, step);
  const files = changes.map(({ path }) => path);
  const moved: NewEvent = {
    type: "main_moved",
    commit,
    tree,
    score,
    receipt,
    how: kind === "adoption" ? "adoption" : step.parents.length > 1 && pr ? "merge" : "push",
    lane: pr?.lane ?? lane,
    pr: pr?.id,
    title: pr?.title ?? oneLine(message[0]?.slice(0, -1) ?? ""),
    verdict: comparison,
    files: files.slice(0, FILES_KEPT),
    evaluator_files: evaluatorFiles(ledger.policy, files).slice(0, FILES_KEPT),
    displaced: await displacedBy(run, step, message.slice(1), kind === "adoption" || step.parents.length > 1),
    retried: retried?.length,
    metrics,
    owner,
  };
  return pr
    ? [moved, { type: "pr_merged", pr: pr.id, commit, score, receipt, reason: comparison?.reason ?? "" }]
    : [moved];
}

function bypassed({ folder, state }: Runtime, commit: string): Refusal {
  return new Refusal(
    `Main was moved to ${short(commit)} behind the gate's back. Put it back with: git -C ${folder.repo} update-ref ${MAIN_REF} ${state.main.commit}`,
  );
}

/** Journals every move of main up to `tip`, whoever pushed it. */
export async function followMain(run: Runtime, signer: Signer, tip: string): Promise<void> {
  if (tip === run.state.main.commit) return;
  for (const step of await stepsSince(run.git, run.state.main.commit, tip))
    run.recordAll(await eventsOf(run, signer, step));
  if (tip !== run.state.main.commit) throw bypassed(run, tip);
}
