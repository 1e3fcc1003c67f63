import { HEADS, MAIN_REF, READY_REFS } from "../../platform/git/ref-names.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { NewEvent } from "../../run/events.ts";
import type { PullRequest } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { oneLine } from "../../text/words.ts";
import { followMain } from "./main-line.ts";
import type { Signer } from "./signer.ts";

const LANE_BRANCH = /^refs\/heads\/(?!pfc\/).+\//;

/** How many decided pull requests keep their branch. Every push and fetch lists all that there are. */
const DECIDED_KEPT = { least: 50, most: 70 };

/**
 * Keeps the journal and the repository's refs in step. For branches the journal follows Git, and for ready refs Git
 * follows the journal.
 */
export class Refs {
  private readyRefs = new Map<string, string>();

  constructor(
    private readonly run: Runtime,
    private readonly signer: Signer,
  ) {}

  /** Journals whatever has happened to the branches and to main. */
  async read(): Promise<void> {
    const { git, state } = this.run;
    const refs = await git.refs(HEADS, READY_REFS);
    this.readyRefs = new Map([...refs].filter(([ref]) => ref.startsWith(READY_REFS)));
    const moved = [...refs].filter(
      ([ref, commit]) => LANE_BRANCH.test(ref) && state.branches.get(ref.slice(HEADS.length))?.commit !== commit,
    );
    const rows =
      moved.length > 0
        ? await git.list(
            ["log", "--no-walk", "--stdin", "--format=%H %T %s"],
            moved.map(([, commit]) => `${commit}\n`).join(""),
          )
        : [];
    const heads = new Map(
      rows.map((row) => [row.slice(0, 40), { tree: row.slice(41, 81), title: oneLine(row.slice(82)) }]),
    );
    const events = [...state.branches.values()]
      .filter(({ branch }) => !refs.has(HEADS + branch))
      .flatMap(deletionEvents);
    let id = state.prs.length;
    for (const [ref, commit] of moved) {
      const branch = ref.slice(HEADS.length);
      const { tree = "", title = "" } = heads.get(commit) ?? {};
      events.push(...moveEvents(state.branches.get(branch), branch, { commit, tree }, title, () => ++id));
    }
    this.run.recordAll(events);
    await followMain(this.run, this.signer, refs.get(MAIN_REF) ?? "");
  }

  /** Deletes the branches of old decisions. Their commits stay, and can be fetched by id. */
  async dropDecided(): Promise<void> {
    const { git, state } = this.run;
    const decided = [...state.branches.values()].filter(
      (pr) => pr.state !== "draft" && pr.state !== "ready" && !state.undecided.has(pr.id) && !state.returning.has(pr),
    );
    if (decided.length <= DECIDED_KEPT.most) return;
    const old = decided.sort((one, other) => one.id - other.id).slice(0, -DECIDED_KEPT.least);
    // If a push has just moved one of these branches, Git deletes none of them, and a later call tries again.
    await git.attempt(
      ["update-ref", "--stdin"],
      old.map(({ branch, commit }) => `delete ${HEADS}${branch} ${commit}\n`).join(""),
    );
    await this.read();
  }

  /** The hook decides from the repository alone, so each ready pull request has a ref there. */
  async writeReadyRefs(): Promise<void> {
    const wanted = new Map(
      [...this.run.state.ready.values()].map(({ pr: { branch, commit } }) => [READY_REFS + branch, commit]),
    );
    const commands = [
      ...[...this.readyRefs.keys()].filter((ref) => !wanted.has(ref)).map((ref) => `delete ${ref}\n`),
      ...[...wanted]
        .filter(([ref, commit]) => this.readyRefs.get(ref) !== commit)
        .map(([ref, commit]) => `update ${ref} ${commit}\n`),
    ];
    if (commands.length > 0) await this.run.git.run(["update-ref", "--stdin"], commands.join(""));
  }
}

function deletionEvents({ id, branch, state }: PullRequest): NewEvent[] {
  const closed: NewEvent[] =
    state === "draft" || state === "ready" ? [{ type: "pr_closed", pr: id, reason: "its branch was deleted" }] : [];
  return [...closed, { type: "branch_deleted", branch }];
}

function moveEvents(
  pr: PullRequest | undefined,
  branch: string,
  head: Revision,
  title: string,
  nextId: () => number,
): NewEvent[] {
  if (pr?.state === "draft")
    return [{ type: "pr_updated", pr: pr.id, ...head, title: pr.title, hypothesis: pr.hypothesis }];
  // A push can pass the hook just before its branch is frozen.
  const replaced: NewEvent[] =
    pr?.state === "ready" ? [{ type: "pr_replaced", pr: pr.id, reason: "its branch moved" }] : [];
  return [
    ...replaced,
    {
      type: "pr_opened",
      pr: nextId(),
      lane: branch.split("/")[0] ?? "",
      branch,
      ...head,
      title: title || branch,
      hypothesis: "",
    },
  ];
}
