import { createPrivateKey, type KeyObject } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import * as z from "zod";
import { writeAtomically } from "../../platform/files.ts";
import { retryGitWrite } from "../../platform/git/locks.ts";
import { LEDGER_REF } from "../../platform/git/ref-names.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import { sha256 } from "../../platform/sha256.ts";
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
import type { Measurement } from "../../run/state.ts";
import { readJson } from "../../run/store/folder.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { showScore } from "../../score/gain.ts";
import { short } from "../../text/words.ts";
import { ContextWatch } from "../evaluation/context-watch.ts";
import { receiptEvent, repeated, Unsigned, withChecks } from "./receipts.ts";

/** What goes with the receipt that is being written. The journal gets it only after the ledger has the receipt. */
const Pending = z.object({ receipt: z.string(), unsigned: Unsigned });

/** The only holder of the key, and the only writer of the receipts branch. */
export class Signer {
  readonly contexts: ContextWatch;
  private readonly key: KeyObject;
  private readonly pendingFile: string;
  private readonly turns = new PQueue({ concurrency: 1 });
  private opened: Ledger | undefined;

  constructor(private readonly run: Runtime) {
    const pem = readFileSync(run.folder.privateKey);
    this.key = createPrivateKey(pem);
    this.contexts = new ContextWatch(run, sha256(pem));
    this.pendingFile = join(run.folder.secrets, "pending-receipt.json");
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
    const predicate = withChecks(this.run.state, tree, measured);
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
          lists_checks: true,
        }).file;
      }
      if (unsigned) writeAtomically(this.pendingFile, JSON.stringify({ receipt: id, unsigned }), 0o600);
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
        this.run.record(receiptEvent({ ...predicate, id, tree }, tip, unsigned));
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
    return this.issue(tree, repeated(earlier, change(earlier), new Date().toISOString()), { for_owner });
  }

  /** Journals the receipts that reached the ledger just before a crash. */
  async catchUp(): Promise<void> {
    const { git, state } = this.run;
    for (const { commit } of await stepsSince(git, state.ledger, LEDGER_REF)) {
      const added = (await changesBetween(git, state.ledger, commit)).filter(({ path }) =>
        path.startsWith("receipts/"),
      );
      const pending = existsSync(this.pendingFile) ? readJson(this.pendingFile, Pending) : undefined;
      for (const receipt of validReceipts(await readEntries(await this.ledger(), added)))
        this.run.record(receiptEvent(receipt, commit, pending?.receipt === receipt.id ? pending.unsigned : undefined));
      if (state.ledger !== commit) this.run.record({ type: "receipt_skipped", ledger: commit });
    }
  }

  idle(): Promise<void> {
    return this.turns.onIdle();
  }
}
