import { createPublicKey, type KeyObject } from "node:crypto";
import { Git } from "../../../platform/git/git.ts";
import { LEDGER_REF } from "../../../platform/git/ref-names.ts";
import { fingerprint } from "../../../receipts/envelope.ts";
import { openLedger } from "../../../receipts/ledger.ts";
import { comparesBehaviour } from "../../../receipts/policy.ts";
import { type Proof, verifyHistory } from "../../../receipts/verify.ts";
import { findRun, runsAround } from "../../../run/store/folder.ts";
import { showScore } from "../../../score/gain.ts";
import { readTextFile } from "../../../settings/text-file.ts";
import { messageOf, Refusal, UsageError } from "../../../text/errors.ts";
import { count, short, table } from "../../../text/words.ts";
import { printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";

interface VerifyOptions extends RunOption {
  key?: string;
  ref?: string;
  ledger?: string;
  rerun?: boolean;
}

function readKey(path: string): KeyObject {
  const pem = readTextFile(path, 64 * 1024).trim();
  try {
    return createPublicKey(pem);
  } catch {
    throw new UsageError(`${path} is not a public key in PEM form. Give the run's key.pub.`);
  }
}

async function existing(git: Git, refs: string[]): Promise<string[]> {
  return (await Promise.all(refs.map((ref) => git.resolve(`${ref}^{commit}`)))).filter(
    (commit) => commit !== undefined,
  );
}

/** The repository to check and the tip of its ledger: this clone's, or in a workspace the run's own. */
async function locate(options: VerifyOptions): Promise<{ git: Git; ledger: string }> {
  const here = new Git(process.cwd(), {
    asUser: true,
    env: { GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null/none" },
  });
  const [ledger] = options.run
    ? []
    : await existing(here, options.ledger ? [options.ledger] : ["refs/remotes/origin/receipts", LEDGER_REF]);
  if (ledger) return { git: here, ledger };
  if (options.ledger || (!options.run && runsAround(process.cwd()).length === 0)) {
    throw new Refusal(
      "There is no receipts branch here. Run this in a clone of a run's repository. In a single-branch clone, first run: git fetch origin receipts:receipts",
    );
  }
  return { git: new Git(findRun(options.run).repo), ledger: LEDGER_REF };
}

/** Every main that a reader of this clone might take for the result. */
async function mainsOf(git: Git, ref: string | undefined): Promise<string[]> {
  const mirrored = await existing(git, [ref ?? "refs/remotes/origin/pfc/main"]);
  const mains =
    mirrored.length > 0 || ref ? mirrored : await existing(git, ["refs/heads/main", "refs/remotes/origin/main"]);
  if (mains.length === 0) throw new Refusal(`There is no ${ref ?? "main"} here. Name the branch to check with --ref.`);
  return [...new Set(mains)];
}

export async function verify(options: VerifyOptions): Promise<void> {
  const trusted = options.key === undefined ? undefined : readKey(options.key);
  const { git, ledger: tip } = await locate(options);
  const mains = await mainsOf(git, options.ref);
  try {
    const ledger = await openLedger(git, tip, trusted);
    const proofs: Proof[] = [];
    for (const main of mains) proofs.push(await verifyHistory(ledger, main));
    const [{ steps, receipts, unreadable, oracle }] = proofs.sort(
      (one, other) => other.steps.length - one.steps.length,
    ) as [Proof];
    const last = steps.at(-1) as Proof["steps"][number];
    const start = steps.findLast(({ receipt }) => receipt.format) ?? last;
    const rerun = options.rerun ? await (await import("./rerun.ts")).rerun(ledger, start, last, oracle) : undefined;
    const rows = steps.map(({ commit, receipt: { id, tree, kind, score, sandbox, verdict, owner } }) => ({
      commit,
      tree,
      receipt: id,
      kind,
      score,
      sandbox,
      interval: verdict?.interval ?? null,
      reverts: owner?.reverts?.commits ?? [],
    }));
    const result = {
      ok: true,
      run_id: ledger.run,
      key: fingerprint(ledger.key),
      key_pinned: trusted !== undefined,
      policy: ledger.policy,
      receipts,
      unreadable,
      steps: rows,
      rerun,
    };
    printData(options, result, () =>
      [
        table(
          rows.map(({ commit, kind, score, sandbox, reverts }) => [
            short(commit),
            showScore(score),
            kind === "measurement" ? "improves" : reverts.length > 0 ? `reverts ${reverts.map(short).join(" ")}` : kind,
            sandbox === "none" ? "(no sandbox)" : "",
          ]),
        ),
        `Verified: ${count(steps.length - 1, "step")} of main since the baseline, and ${count(receipts, "signature")}, for \`${ledger.policy.eval}\` (goal ${ledger.policy.goal}).`,
        ...(comparesBehaviour(ledger.policy)
          ? [
              `Each merge gave the same output as the baseline${rerun?.inputs ? `, and so does main on ${count(rerun.inputs, "fresh input")} here` : ""}.`,
            ]
          : []),
        `Key ${result.key.slice(0, 16)}${trusted ? " is the one you gave." : " came from this repository. To check whose it is, add --key FILE."}`,
        ...(unreadable > 0
          ? [`${count(unreadable, "signed statement")} could not be read. No step rests on that.`]
          : []),
        ...(rerun ? [`Measured again here: ${showScore(rerun.score)}, which agrees with the receipt.`] : []),
      ].join("\n"),
    );
  } catch (error) {
    if (options.json) printData(options, { ok: false, error: messageOf(error) }, String);
    throw new Refusal(`Verification failed: ${messageOf(error)}.`);
  }
}
