import type { Evaluated } from "../../api/evaluated.ts";
import { mergeTrees } from "../../platform/git/trees.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Candidate } from "../../run/events.ts";
import { judgingOf } from "../../run/judging/noise.ts";
import { scoreKnown, verdictKey } from "../../run/lookups.ts";
import { exactVerdict, isUnconfirmed } from "../../run/methods/exact.ts";
import type { Base } from "../../run/methods/method.ts";
import type { Measurement } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { scoreBefore } from "../../score/gain.ts";
import { hasOwnersChanges, mergeOnto, obstacleTo } from "../merge/screen.ts";
import type { Signer } from "../merge/signer.ts";
import type { Evaluations } from "./evaluations.ts";
import { canJudge } from "./rules.ts";

// `pfc evaluate`: would this commit land?

/** A lane's commit, with its subject and its first parent. */
export type Work = Revision & { title: string; parent?: string };

/** For each main, the commits known to be built on it. If a commit's parent is among them, Git need not be asked. */
const builtOn = new WeakMap<Base, Set<string>>();

async function forkOf(
  { git }: Runtime,
  { commit, parent = "" }: Pick<Work, "commit" | "parent">,
  main: Base,
): Promise<string | undefined> {
  const known = builtOn.get(main) ?? new Set([main.commit]);
  const fork = known.has(parent) ? main.commit : await git.ask(["merge-base", main.commit, commit]);
  if (fork === main.commit) builtOn.set(main, known.add(commit));
  return fork;
}

/** What to measure for a lane's commit, and what to hold it against. */
export interface Subject extends Candidate {
  judged: Evaluated["judged"];
  base: number;
  conflicts: string[];
}

export interface Forecast extends Subject {
  measurement: Measurement;
}

async function scoreOfCommit({ state, git }: Runtime, commit: string): Promise<number | null> {
  const move = state.moves.findLast((one) => one.commit === commit);
  return move?.score ?? scoreKnown(state, await git.treeOf(commit))?.score ?? null;
}

export async function subjectOf(run: Runtime, work: Revision, main: Base): Promise<Subject> {
  const { state } = run;
  const own = { commit: work.commit, tree: work.tree };
  const fork = state.flow.gated ? await forkOf(run, work, main) : main.commit;
  const onMain = { base: main.score ?? 0, conflicts: [] };
  if (fork === main.commit)
    return { ...own, ...onMain, judged: "main", obstacle: await obstacleTo(run, main, work, work.tree) };
  const { merged, conflicts } = await mergeOnto(run, main, work);
  // Work from before the owner's last change is measured merged with main. It can land only that way, and may have an
  // older evaluator.
  const base = fork && (await hasOwnersChanges(run, work.commit)) ? await scoreOfCommit(run, fork) : null;
  if (base !== null)
    return { ...own, judged: "base", base, conflicts, obstacle: await obstacleTo(run, main, work, work.tree) };
  if (conflicts.length === 0 || !(await hasOwnersChanges(run, work.commit)))
    return { ...merged, ...onMain, judged: "merge" };
  return { ...own, ...onMain, conflicts, judged: "main", obstacle: await obstacleTo(run, main, work, work.tree) };
}

/** The files in which a commit conflicts with main. Nothing is built or measured to find them. */
export async function conflictsOf(run: Runtime, work: Work): Promise<string[]> {
  const { main, flow } = run.state;
  if (!flow.gated || (await forkOf(run, work, main)) === main.commit) return [];
  return (await mergeTrees(run.git, main.commit, work.commit)).conflicts;
}

type Measurers = { run: Runtime; evaluations: Evaluations; signer: Signer };

/** How many ancestors of a commit are searched for the last one that was measured. */
const STEPS_BACK = 200;

/** Measures a lane's commit, and answers for the main that there is once the measurement is done. */
export async function evaluateWork(
  measurers: Measurers,
  given: Work,
  lane: string,
  compare: boolean,
  signal: AbortSignal,
): Promise<Forecast | Required<Candidate>> {
  const { run } = measurers;
  const { state, git } = run;
  await run.until(() => canJudge(state), signal);
  let { main } = state;
  const { commit: own, parent = main.commit } = given;
  const onMain = parent === main.commit || state.prs.some(({ commit, landed }) => landed && commit === parent);
  const earlier = onMain
    ? []
    : state.ideas.has(parent)
      ? [parent]
      : await git.list(["rev-list", `--max-count=${STEPS_BACK}`, `${own}^@`, `^${main.commit}`]);
  const work = { ...given, follows: earlier.find((commit) => state.ideas.has(commit)) };
  let found = await (compare ? compareWithBase : forecast)(measurers, work, lane, signal);
  while (state.main !== main && "measurement" in found && !found.measurement.failure) {
    ({ main } = state);
    const now = await subjectOf(run, work, main);
    if (now.obstacle || now.tree !== found.tree)
      found = await (compare ? compareWithBase : forecast)(measurers, work, lane, signal);
    else found = { ...found, ...now, base: compare ? found.base : now.base };
  }
  return found;
}

/** Without noise, a tree that has a score is not measured again. */
export async function forecast(
  { run, evaluations, signer }: Measurers,
  work: Work,
  lane: string,
  signal: AbortSignal,
): Promise<Forecast | Required<Candidate>> {
  const { state } = run;
  const { policy } = evaluations;
  await signer.contexts.lookAgain();
  await run.until(() => canJudge(state), signal);
  const { main } = state;
  const subject = await subjectOf(run, work, main);
  const { commit, tree, obstacle, base } = subject;
  if (obstacle) return { commit, tree, obstacle };

  const known = judgingOf(state).oneRunDecides ? scoreKnown(state, tree) : undefined;
  const unconfirmed =
    known &&
    !known.incremental &&
    state.flow.gated &&
    tree !== main.tree &&
    isUnconfirmed(policy, known.samples, main.score ?? 0);
  if (!known || unconfirmed) {
    const facts = {
      lane,
      change: work,
      screened: main.commit,
      work: work.tree,
      base_score: base,
      continues: known?.receipt,
    };
    return { ...subject, measurement: await evaluations.request({ purpose: "lane", commit, tree, ...facts }, signal) };
  }
  const signed = state.verdicts.get(verdictKey(tree, main.tree));
  if (signed?.against_commit === main.commit) return { ...subject, measurement: signed };
  const verdict = state.main === main && tree !== main.tree ? exactVerdict(state, known) : undefined;
  const measurement = verdict
    ? await signer.reissue(known, () => ({ kind: "measurement", lane, commit, ...verdict }))
    : known;
  return { ...subject, measurement };
}

/** `pfc evaluate --compare`: runs a commit and its base in pairs. The receipt never opens the gate. */
async function compareWithBase(
  { run, evaluations }: Measurers,
  work: Work,
  lane: string,
  signal: AbortSignal,
): Promise<Forecast | Required<Candidate>> {
  const { state, git } = run;
  await run.until(() => canJudge(state), signal);
  const { main } = state;
  const subject = await subjectOf(run, work, main);
  const { commit, tree, obstacle, judged } = subject;
  if (obstacle) return { commit, tree, obstacle };
  const base = judged === "base" ? await git.run(["merge-base", main.commit, commit]) : main.commit;
  const against = { commit: base, tree: await git.treeOf(base) };
  const measurement = await evaluations.request(
    { purpose: "compare", commit, tree, lane, against, change: work },
    signal,
  );
  const { score, verdict } = measurement;
  return {
    ...subject,
    measurement,
    base: score !== null && verdict ? scoreBefore(evaluations.policy.goal, score, verdict.gain) : subject.base,
  };
}
