import { createPrivateKey, type KeyObject } from "node:crypto";
import { readFileSync } from "node:fs";
import PQueue from "p-queue";
import { runsOf } from "../../api/orders.ts";
import { retryGitWrite } from "../../platform/git/locks.ts";
import { LEDGER_REF } from "../../platform/git/ref-names.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import {
  appendToLedger,
  findReceipt,
  type Ledger,
  openLedger,
  readEntries,
  receiptPath,
  validReceipts,
} from "../../receipts/ledger.ts";
import { signPolicy, signReceipt } from "../../receipts/sign.ts";
import type { Predicate, Receipt } from "../../receipts/statement.ts";
import { stepsSince } from "../../receipts/step.ts";
import type { NewEvent } from "../../run/events.ts";
import { Journalled, type OwnersNotes } from "../../run/events.ts";
import { baselineMetrics, guardedOf, needsClearance } from "../../run/judging.ts";
import type { Measurement, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { showScore } from "../../score/gain.ts";
import { scatterOf } from "../../score/guards.ts";
import { short } from "../../text/words.ts";

/** What the journal keeps beside a receipt. `detail` says why it failed; it may quote the log, so it stays off the ledger. */
export interface Unsigned {
  detail?: string;
  for_owner?: OwnersNotes;
}

function eventOf(receipt: Receipt, ledger: string, { detail, for_owner }: Unsigned = {}): NewEvent {
  const runs = runsOf(receipt.executions, "candidate");
  const { id, tree, failed, main } = receipt;
  return {
    type: "receipt_issued",
    receipt: id,
    tree,
    ...Journalled.parse(receipt),
    failure: failed && { stage: failed, detail: detail ?? `it failed at the ${failed} stage.` },
    against: main?.tree,
    main_metrics: main?.metrics,
    scatter: scatterOf(runs, Object.keys(runs[0] ?? {})),
    for_owner,
    against_commit: main?.commit,
    main_samples: main?.samples.length ? main.samples : undefined,
    run: receipt.executions.findLast(({ score }) => score !== undefined),
    ledger,
  };
}

/** Adds to a verdict what else the gate must know to act on it. */
function withConditions(state: State, predicate: Predicate): Predicate {
  if (predicate.kind !== "measurement" || !predicate.verdict) return predicate;
  const clearance = predicate.clearance ?? (needsClearance(state) ? "pending" : undefined);
  return { ...predicate, clearance, baseline_metrics: guardedOf(state, baselineMetrics(state)) };
}

/** The only holder of the key, and the only writer of the receipts branch. */
export class Signer {
  private readonly key: KeyObject;
  private readonly turns = new PQueue({ concurrency: 1 });
  private opened: Ledger | undefined;

  constructor(private readonly run: Runtime) {
    this.key = createPrivateKey(readFileSync(run.folder.privateKey));
  }

  async ledger(): Promise<Ledger> {
    this.opened ??= await openLedger(this.run.git, LEDGER_REF);
    return this.opened;
  }

  async read(tree: string, id: string): Promise<Receipt | undefined> {
    return findReceipt(await this.ledger(), tree, id);
  }

  /** Signs, appends and journals. */
  issue(tree: string, measured: Predicate, unsigned?: Unsigned): Promise<Measurement> {
    const predicate = withConditions(this.run.state, measured);
    return this.turns.add(async () => {
      const { git, state } = this.run;
      const { id, file } = signReceipt(this.key, tree, predicate);
      const files = { [receiptPath(tree, id)]: file };
      // The policy is frozen in the same commit as the first proof that it works.
      if (predicate.kind === "baseline" && state.policy) {
        files["policy.json"] = signPolicy(this.key, {
          run: state.id,
          baseline: { commit: predicate.commit, tree },
          policy: state.policy,
        }).file;
      }
      let tried = false;
      await retryGitWrite(git.dir, async () => {
        // Git may have died after it moved the branch.
        if (tried) await this.catchUp();
        if (state.measurements.at(-1)?.receipt === id) return;
        tried = true;
        const tip = await appendToLedger(
          git,
          state.ledger,
          `Record ${showScore(predicate.score)} for tree ${short(tree)}`,
          files,
        );
        this.run.record(eventOf({ ...predicate, id, tree }, tip, unsigned));
      });
      return state.measurements.at(-1) as Measurement;
    });
  }

  /** Signs an earlier measurement's samples again, with what `change` gives. */
  async reissue(
    { tree, receipt, for_owner }: Measurement,
    change: (earlier: Receipt) => Partial<Predicate>,
  ): Promise<Measurement> {
    const earlier = await this.read(tree, receipt);
    if (!earlier) throw new Error(`receipt ${receipt} is missing from the ledger`);
    const { id, tree: _, ...predicate } = earlier;
    return this.issue(
      tree,
      { ...predicate, clearance: undefined, ...change(earlier), reuses: id, at: new Date().toISOString() },
      { for_owner },
    );
  }

  /** Journals the receipts that reached the ledger just before a crash. */
  async catchUp(): Promise<void> {
    const { git, state } = this.run;
    for (const { commit } of await stepsSince(git, state.ledger, LEDGER_REF)) {
      const added = (await changesBetween(git, state.ledger, commit)).filter(({ path }) =>
        path.startsWith("receipts/"),
      );
      for (const receipt of validReceipts(await readEntries(await this.ledger(), added)))
        this.run.record(eventOf(receipt, commit));
      if (state.ledger !== commit) this.run.record({ type: "receipt_skipped", ledger: commit });
    }
  }

  idle(): Promise<void> {
    return this.turns.onIdle();
  }
}
