import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { Git } from "../../platform/git/git.ts";
import { sha256 } from "../../platform/sha256.ts";
import { appendToLedger, receiptPath } from "../../receipts/ledger.ts";
import { signReceipt } from "../../receipts/sign.ts";
import { Journal } from "../../run/store/journal.ts";

/** Makes a stopped run look long: adds signed receipts to its ledger, with three events each in its journal. */
export async function addReceipts(dir: string, amount: number) {
  const git = new Git(`${dir}/repo.git`);
  const journal = new Journal(`${dir}/private/journal.db`);
  const key = createPrivateKey(readFileSync(`${dir}/private/key.pem`));
  const earlier = [...journal.read()];
  const baseline: any = earlier.find((event) => event.type === "receipt_issued");
  const { payload } = JSON.parse(await git.run(["show", `receipts:${receiptPath(baseline.tree, baseline.receipt)}`]));
  const { predicate } = JSON.parse(Buffer.from(payload, "base64").toString());
  const last = earlier.at(-1);
  const made = Array.from({ length: amount }, (_, index) => {
    const [tree, score] = [sha256(`${last.seq} ${index}`).slice(0, 40), 301 + ((index * 37) % 200)];
    const fields = {
      kind: "measurement" as const,
      commit: baseline.commit,
      lane: `lane-${1 + (index % 3)}`,
      evaluation: last.seq + index,
      score,
      samples: [score],
    };
    return { tree, fields, ...signReceipt(key, tree, { ...predicate, ...fields }) };
  });
  const files = Object.fromEntries(made.map(({ tree, id, file }) => [receiptPath(tree, id), file]));
  const ledger = await appendToLedger(git, await git.resolve("receipts"), "Record many scores", files);
  const events = made.flatMap(({ tree, id, fields }) => [
    { type: "evaluation_requested", purpose: "lane", tree, ...fields },
    { type: "evaluation_started", worker: "worker", ...fields },
    { type: "receipt_issued", receipt: id, tree, ledger, ...fields },
  ]);
  journal.append(
    events.map((event, index) => ({
      seq: last.seq + 1 + index,
      at: last.at,
      elapsed_ms: last.elapsed_ms + index * 1000,
      ...event,
    })) as any,
  );
}
