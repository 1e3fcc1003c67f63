import { beats } from "../score/gain.ts";
import { landingBreach } from "../score/guards/guards.ts";
import { tieWon } from "../score/guards/tiebreak.ts";
import { short } from "../text/words.ts";
import { shortfallOf } from "./checks.ts";
import { type CurrentContexts, contextObjection } from "./context.ts";
import { type Entry, entriesFor, type Ledger, validReceipts } from "./ledger.ts";
import { violationBetween } from "./path-rules.ts";
import type { Policy } from "./policy.ts";
import type { Receipt, Revision } from "./statement.ts";

/** One move of main. The gate and `pfc verify` judge it with the same rule. */
export interface StepFacts {
  policy: Policy;
  old: Revision;
  tree: string;
  entries: Entry[];
  violation?: string;
  /**
   * Whether a verdict must name the very commit `old`, and not just its tree. The owner can put an earlier tree
   * back, and the verdicts from before must not come back with it.
   */
  pinned: boolean;
  /** Whether a receipt with no list of checks is refused. */
  listsChecks?: boolean;
  /** Only the gate knows these. */
  contexts?: CurrentContexts;
}

export type StepResult = { receipt: Receipt } | { cause: string };

/** Why a receipt that shows a win still does not open the gate. */
function objectionTo({ policy, old, tree, listsChecks, contexts }: StepFacts, receipt: Receipt): string | undefined {
  const { metrics, main, baseline_metrics, checks, clearance } = receipt;
  if (receipt.incremental) return "was not built from clean, which only a pull request is";
  const outdated = contextObjection(receipt, contexts);
  if (outdated) return outdated;
  const breach = landingBreach(policy.guards, {
    own: metrics,
    main: main?.metrics,
    baseline: baseline_metrics,
    tests: receipt.guard_tests,
  });
  if (breach) return breach;
  if (checks || listsChecks || policy.require_review) return shortfallOf(policy, checks ?? [], tree, old.tree);
  const uncleared = policy.holdout ? clearance !== "given" : clearance === "pending";
  return uncleared ? "has not been through the holdout or the reviewer, which only a pull request can be" : undefined;
}

export function judgeStep(facts: StepFacts): StepResult {
  const { policy, old, tree, entries, violation, pinned } = facts;
  const refuse = (why: string): StepResult => ({ cause: `tree ${short(tree)} ${why}` });
  const receipts = validReceipts(entries)
    .filter((receipt) => receipt.tree === tree)
    .sort((one, other) => other.at.localeCompare(one.at));
  // An adoption names the very commit it replaces, so it cannot be used a second time.
  const adoption = receipts.find(
    ({ kind, main, score }) => kind === "adoption" && main?.commit === old.commit && score !== null,
  );
  if (adoption) return { receipt: adoption };
  if (tree === old.tree) return refuse("is main's own tree, which is no improvement");
  if (violation) return refuse(violation);

  const invalid = entries.find((entry) => "error" in entry);
  if (receipts.length === 0) return refuse(invalid ? `has a receipt that ${invalid.error}` : "has no receipt");
  const measured = receipts.filter(({ kind, score }) => kind !== "custom" && score !== null);
  if (measured.length === 0) {
    const failed = receipts.some(({ kind }) => kind !== "custom");
    return refuse(
      failed ? "failed its evaluation" : "has no receipt from the run's evaluator, only from another command",
    );
  }
  const judged = measured.filter(({ kind, verdict }) => kind === "measurement" && verdict);
  const sameTree = judged.filter(({ main }) => main?.tree === old.tree);
  const sameCommit = sameTree.filter(({ main }) => main?.commit === old.commit);
  const current = pinned || sameCommit.length > 0 ? sameCommit : sameTree;
  if (current.length === 0) {
    return refuse(
      judged.length > 0 ? "has a receipt against an older main" : "has been measured, but not compared with main",
    );
  }
  const winners = current.filter(
    ({ verdict, score, main, metrics }) =>
      verdict?.improves &&
      main &&
      score !== null &&
      (beats(policy, score, main.score) || tieWon(policy.tiebreak, { score, metrics }, main)),
  );
  if (winners.length === 0) return refuse(`is no improvement: ${current[0]?.verdict?.reason}`);
  const receipt = winners.find((one) => !objectionTo(facts, one));
  return receipt ? { receipt } : refuse(winners.map((one) => objectionTo(facts, one))[0] ?? "");
}

export async function checkStep(
  ledger: Ledger,
  old: Revision,
  tree: string,
  pinned: boolean,
  contexts?: CurrentContexts,
): Promise<StepResult> {
  const [entries, violation] = await Promise.all([
    entriesFor(ledger, tree),
    violationBetween(ledger.git, ledger.policy, old.tree, tree),
  ]);
  const { policy, lists_checks: listsChecks } = ledger;
  return judgeStep({ policy, old, tree, entries, violation, pinned, listsChecks, contexts });
}

export interface Step extends Revision {
  parents: string[];
}

/** The commits of `tip`'s first-parent line that came after `since`, oldest first. */
export async function stepsSince(git: Ledger["git"], since: string, tip: string): Promise<Step[]> {
  const rows = await git.list([
    "rev-list",
    "--first-parent",
    "--reverse",
    "--no-commit-header",
    "--format=%H %T %P",
    tip,
    `^${since}`,
    "--",
  ]);
  return rows.map((row) => {
    const [commit = "", tree = "", ...parents] = row.trim().split(" ");
    return { commit, tree, parents };
  });
}
