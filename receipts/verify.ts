import { changesOfEach } from "../platform/git/trees.ts";
import { Refusal } from "../text/errors.ts";
import { short } from "../text/words.ts";
import { allEntries, type Entry, type Ledger, validReceipts } from "./ledger.ts";
import { violationsIn } from "./path-rules.ts";
import type { Receipt, Revision } from "./statement.ts";
import { judgeStep, stepsSince } from "./step.ts";

export interface Proof {
  receipts: number;
  /** Signed statements that cannot be read. Format 1 could write one after a score near 1e308. They prove nothing. */
  unreadable: number;
  /** The baseline, then each move of main. */
  steps: { commit: string; receipt: Receipt }[];
  /** The commit whose behaviour main must have: the baseline, or the owner's last adoption. */
  oracle: string;
}

function requireAllValid(entries: Entry[]): void {
  const broken = entries.filter((entry) => "error" in entry).find(({ signed }) => !signed);
  if (broken) throw new Refusal(`receipts/${broken.path} ${broken.error}`);
}

async function requireBaseline(ledger: Ledger, entries: Entry[], main: string): Promise<Receipt> {
  const { commit, tree } = ledger.baseline;
  if (!(await ledger.git.isAncestor(commit, main))) {
    throw new Refusal(
      `the baseline ${short(commit)} is not in main's history. In a shallow clone, run git fetch --unshallow first`,
    );
  }
  const receipt = validReceipts(entries).find(
    (one) => one.kind === "baseline" && one.tree === tree && one.score !== null,
  );
  if (!receipt) throw new Refusal(`the baseline ${short(commit)} has no receipt`);
  return receipt;
}

/** Checks every signature, then that each step of `main` follows from the one before. Throws a Refusal if not. */
export async function verifyHistory(ledger: Ledger, main: string): Promise<Proof> {
  const entries = await allEntries(ledger);
  requireAllValid(entries);
  const steps = [{ commit: ledger.baseline.commit, receipt: await requireBaseline(ledger, entries, main) }];
  let old: Revision = ledger.baseline;
  let pinned = false;
  let oracle = ledger.baseline.commit;
  const { git, policy } = ledger;
  const moves = await stepsSince(git, old.commit, main);
  const changes = await changesOfEach(
    git,
    moves.map(({ commit, parents }) => ({ commit, parent: parents[0] ?? commit })),
  );
  const violations = await violationsIn(git, policy, changes);
  const byTree = new Map<string, Entry[]>();
  for (const entry of entries) {
    const tree = "receipt" in entry ? entry.receipt.tree : (entry.path.split("/")[1] ?? "");
    byTree.set(tree, [...(byTree.get(tree) ?? []), entry]);
  }
  for (const [index, step] of moves.entries()) {
    if (step.parents[0] !== old.commit)
      throw new Refusal(`commit ${short(step.commit)} does not follow ${short(old.commit)}`);
    const verdict = judgeStep({
      policy,
      old,
      tree: step.tree,
      entries: byTree.get(step.tree) ?? [],
      violation: violations[index],
      pinned,
      listsChecks: ledger.lists_checks,
    });
    if ("cause" in verdict) throw new Refusal(`commit ${short(step.commit)}: ${verdict.cause}`);
    const { kind, owner, checks } = verdict.receipt;
    if (checks?.some((check) => check.name === "same" && check.oracle !== oracle))
      throw new Refusal(`commit ${short(step.commit)}: its behaviour was not compared with that of ${short(oracle)}`);
    if (kind === "adoption" && !owner?.keeps_oracle) oracle = step.commit;
    steps.push({ commit: step.commit, receipt: verdict.receipt });
    old = step;
    // Format 1 did not require a verdict to name main's commit, and its runs must still verify. Only later formats
    // write `owner`.
    pinned ||= verdict.receipt.owner !== undefined;
  }
  return { receipts: entries.length, unreadable: entries.length - validReceipts(entries).length, steps, oracle };
}
