import { createPublicKey, type KeyObject } from "node:crypto";
import type { Git } from "../platform/git/git.ts";
import { LEDGER_REF } from "../platform/git/ref-names.ts";
import { listTree, type TreeEntry } from "../platform/git/trees.ts";
import { Refusal } from "../text/errors.ts";
import { openEnvelope } from "./envelope.ts";
import { policyDigest } from "./policy.ts";
import { PolicyStatement, type Receipt, ReceiptStatement, type SignedPolicy } from "./statement.ts";

/** The `receipts` branch, with the key and policy that its receipts must verify under. */
export interface Ledger extends SignedPolicy {
  git: Git;
  ref: string;
  key: KeyObject;
  digest: string;
}

export type Entry = { receipt: Receipt } | { path: string; error: string; signed?: true };

/** The tree's id is the path, so that a lookup reads one small folder however long the ledger is. */
function folderOf(tree: string): string {
  return `receipts/${tree.slice(0, 2)}/${tree}`;
}

export function receiptPath(tree: string, id: string): string {
  return `${folderOf(tree)}/${id}.json`;
}

export async function openLedger(git: Git, ref: string, trusted?: KeyObject): Promise<Ledger> {
  const [pem, policy] = await git.objects([`${ref}:key.pub`, `${ref}:policy.json`]);
  if (!pem) throw new Refusal("the receipts branch has no key.pub");
  if (!policy) throw new Refusal("the run has no signed policy, because no baseline has been measured");
  const key = createPublicKey(pem);
  if (trusted && !trusted.equals(key)) throw new Refusal("the key on the receipts branch is not the key you gave");
  const opened = openEnvelope(policy, key, PolicyStatement);
  if ("error" in opened) throw new Refusal(`policy.json ${opened.error}`);
  const { predicate } = opened.statement;
  return { git, ref, key, ...predicate, digest: policyDigest(predicate.policy) };
}

function openReceipt(ledger: Ledger, path: string, file: Buffer): Entry {
  const opened = openEnvelope(file, ledger.key, ReceiptStatement);
  if ("error" in opened) return { path, ...opened };
  const { subject, predicate } = opened.statement;
  if (predicate.run !== ledger.run) return { path, error: "belongs to another run" };
  if (predicate.policy !== ledger.digest) return { path, error: "was issued under another policy" };
  return { receipt: { ...predicate, id: opened.id, tree: subject[0].digest.gitTree } };
}

export async function readEntries(ledger: Ledger, files: TreeEntry[]): Promise<Entry[]> {
  const contents = await ledger.git.objects(files.map(({ id }) => id));
  return files.map(({ path }, index) => openReceipt(ledger, path, contents[index] ?? Buffer.alloc(0)));
}

export async function entriesFor(ledger: Ledger, tree: string): Promise<Entry[]> {
  return readEntries(ledger, await listTree(ledger.git, ledger.ref, "--", folderOf(tree)));
}

export async function findReceipt(ledger: Ledger, tree: string, id: string): Promise<Receipt | undefined> {
  return validReceipts(await entriesFor(ledger, tree)).find((receipt) => receipt.id === id);
}

export async function allEntries(ledger: Ledger): Promise<Entry[]> {
  return readEntries(ledger, await listTree(ledger.git, `${ledger.ref}:receipts`));
}

export function validReceipts(entries: Entry[]): Receipt[] {
  return entries.flatMap((entry) => ("receipt" in entry ? [entry.receipt] : []));
}

/** Adds files in one commit on `parent`. Git refuses it unless `parent` is still the branch's tip. */
export async function appendToLedger(
  git: Git,
  parent: string | undefined,
  message: string,
  files: Record<string, string>,
): Promise<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  const commands = [
    `commit ${LEDGER_REF}`,
    "mark :1",
    "committer pfc <pfc@pfc.invalid> now",
    data(message),
    ...(parent ? [`from ${parent}`] : []),
    ...Object.entries(files).flatMap(([path, text]) => [`M 100644 inline ${path}`, data(text)]),
    "get-mark :1",
    "done\n",
  ];
  return git.run(["fast-import", "--quiet", "--done", "--date-format=now"], commands.join("\n"));
}
