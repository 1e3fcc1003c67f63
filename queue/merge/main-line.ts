import { hasChange } from "../../platform/git/changes.ts";
import { linesBetween } from "../../platform/git/line-counts.ts";
import { MAIN_REF } from "../../platform/git/ref-names.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import { evaluatorFiles } from "../../receipts/path-rules.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Receipt } from "../../receipts/statement.ts";
import { checkStep, type Step, stepsSince } from "../../receipts/step.ts";
import type { NewEvent } from "../../run/events.ts";
import type { Move, PullRequest, State } from "../../run/state.ts";
import { changeOf, FILES_KEPT, filesOf } from "../../run/steps.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { Refusal } from "../../text/errors.ts";
import { oneLine, short } from "../../text/words.ts";
import { stepsUndone } from "./lost-steps.ts";
import type { Signer } from "./signer.ts";

export const DISPLACES = "Pfc-Displaces";

function pullOf(state: State, { commit, parents }: Step): PullRequest | undefined {
  const matches = (pr: PullRequest): boolean => pr.commit === (parents[1] ?? commit) || pr.commit === commit;
  return (
    [...state.ready.values()].map(({ pr }) => pr).find(matches) ??
    state.prs.findLast((pr) => pr.state !== "merged" && matches(pr))
  );
}

/**
 * The steps that a step displaced. Anyone can write the trailer that names them, so it counts only if main's files
 * agree with it.
 */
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

/** The events of one step of main, which `receipt` let through the gate. */
export function moveEvents(
  state: State,
  policy: Policy,
  step: Step,
  signed: Receipt,
  facts: { files: string[]; subject: string; displaced: string[] } & Pick<Move, "overtaken" | "lines">,
): NewEvent[] {
  const { id: receipt, kind, lane, verdict, retried, owner, metrics, checks } = signed;
  const [{ commit, tree }, { files, subject, displaced }, score] = [step, facts, signed.score ?? 0];
  const pr = kind === "adoption" ? undefined : pullOf(state, step);
  const moved: NewEvent = {
    type: "main_moved",
    commit,
    tree,
    score,
    receipt,
    how: kind === "adoption" ? "adoption" : step.parents.length > 1 && pr ? "merge" : "push",
    lane: pr?.lane ?? lane,
    pr: pr?.id,
    // Without the marks that keep a forge from reading a commit's words.
    title: pr?.title ?? oneLine(subject.replaceAll("\u200b", "")),
    verdict,
    files: files.slice(0, FILES_KEPT),
    evaluator_files: evaluatorFiles(policy, files).slice(0, FILES_KEPT),
    displaced,
    overtaken: facts.overtaken,
    lines: facts.lines,
    retried: retried?.length,
    metrics,
    owner,
    checks,
  };
  return pr
    ? [moved, { type: "pr_merged", pr: pr.id, commit, score, receipt, reason: verdict?.reason ?? "" }]
    : [moved];
}

/** The `displaced` steps whose files this step rewrote completely, so that nothing of them is worth applying again. */
async function overtakenBy({ git, state }: Runtime, { commit, parents }: Step, displaced: string[]): Promise<string[]> {
  const { from, to } = await changeOf(git, {
    commit,
    displaced,
    title: "",
    how: parents.length > 1 ? "merge" : "push",
  });
  const own = new Set((await changesBetween(git, from, to)).map(({ path }) => path));
  const overtaken: string[] = [];
  for (const move of state.moves.filter((one) => displaced.includes(one.commit)))
    if ((await filesOf(git, move)).every((path) => own.has(path))) overtaken.push(move.commit);
  return overtaken;
}

async function eventsOf(run: Runtime, signer: Signer, step: Step): Promise<NewEvent[]> {
  const { git, state } = run;
  const { commit, tree } = step;
  const ledger = await signer.ledger();
  const [lines, verdict, changes, message] = await Promise.all([
    linesBetween(git, state.main.tree, tree),
    checkStep(ledger, state.main, tree, false),
    changesBetween(git, state.main.tree, tree),
    git.list(["log", "-1", `--format=%s.%n%(trailers:key=${DISPLACES},valueonly)`, commit]),
  ]);
  if ("cause" in verdict || step.parents[0] !== state.main.commit) throw bypassed(run, commit);
  const adopting = verdict.receipt.kind === "adoption";
  const named = await displacedBy(run, step, message.slice(1), adopting || step.parents.length > 1);
  const undone = adopting ? [] : await stepsUndone(run, changes);
  const displaced = [...new Set([...named, ...undone.map((move) => move.commit)])];
  return moveEvents(state, ledger.policy, step, verdict.receipt, {
    files: changes.map(({ path }) => path),
    lines,
    subject: message[0]?.slice(0, -1) ?? "",
    displaced,
    overtaken: displaced.length > 0 && !adopting ? await overtakenBy(run, step, displaced) : undefined,
  });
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
