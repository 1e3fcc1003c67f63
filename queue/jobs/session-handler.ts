import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { SessionOrder, SessionResult } from "../../api/orders.ts";
import { briefOf, skillOf } from "../../flows/brief.ts";
import type { Damage, Job } from "../../flows/flow.ts";
import { worksInWorkspace } from "../../flows/lanes.ts";
import { ENVIRONMENTS } from "../../flows/prepare/drafts.ts";
import { flowOf } from "../../flows/registry.ts";
import { reviewPacket } from "../../flows/review.ts";
import { COST_CEILING } from "../../flows/schedule.ts";
import { agentOf, endEvents, startEvent } from "../../flows/sessions.ts";
import { backendOf } from "../../lanes/backends/registry.ts";
import { removeTree } from "../../platform/files.ts";
import { retryGitWrite } from "../../platform/git/locks.ts";
import { DELIVERABLE_REFS, EARLIER_REFS, LANE_REFS } from "../../platform/git/ref-names.ts";
import type { Deliverable } from "../../run/events.ts";
import { writePrepared } from "../../run/prepare/prepared-files.ts";
import type { Session } from "../../run/state.ts";
import { checkedArtifact } from "../../run/store/artifacts.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { onlyReads } from "../../run/team/replies.ts";
import { followsMain } from "../../run/team/rivals.ts";
import { Refusal } from "../../text/errors.ts";
import { milliseconds } from "../../text/units.ts";
import { withChangedFiles } from "./changed-files.ts";

const REVIEW_TIMEOUT = "30m";

/** The server's side of agent sessions: it orders them, and turns their results into events. */
export class SessionHandler {
  constructor(private readonly run: Runtime) {}

  async order(job: Extract<Job, { kind: "session" }>, worker: string, token: string): Promise<SessionOrder> {
    const { state } = this.run;
    this.run.record(startEvent(state, job, worker, (agent) => backendOf(agent).unmetered === true));
    const session = state.sessions.get(job.id) as Session;
    const { workspace, cost } = state;
    const brief = await withChangedFiles(this.run, briefOf(state, session));
    const environments = brief.prepare && (await this.environments());
    const settings = { ...state.settings, link: [...new Set([...state.settings.link, ...(environments ?? [])])] };
    return {
      kind: "session",
      job: job.id,
      settings: { ...settings, ...this.run.secretSettings },
      workspace,
      agent: agentOf(state, session.role),
      brief: { ...brief, prepare: brief.prepare && { ...brief.prepare, environments } },
      skill: skillOf(state, session),
      token,
      timeout_ms: milliseconds(
        onlyReads(session.purpose) ? (flowOf(state).audits?.timeout(state) ?? REVIEW_TIMEOUT) : settings.turn_timeout,
      ),
      allowance_usd: settings.budget.cost && settings.budget.cost * COST_CEILING - cost,
      place: await this.placeOf(session),
    };
  }

  /** The owner's folders of installed packages that no tree holds. */
  private async environments(): Promise<string[]> {
    const { workspace, baseline } = this.run.state;
    const there = ENVIRONMENTS.filter((name) => existsSync(join(workspace.dir, name)));
    const tracked = (name: string): Promise<string | undefined> =>
      this.run.git.resolve(`${baseline.commit}:${posix.join(workspace.subdir, name)}`);
    const found = await Promise.all(there.map(tracked));
    return there.filter((_, at) => !found[at]);
  }

  /** Takes a session's running total, which only ever grows. */
  spend(session: Session, total: number): void {
    const usd = total - session.usd;
    const { model } = agentOf(this.run.state, session.role);
    if (usd > 1e-9)
      this.run.record({ type: "spent", session: session.id, payer: session.lane ?? session.role, model, usd });
  }

  async finish(session: Session, result: SessionResult): Promise<void> {
    const { state, git } = this.run;
    const damage: Damage = new Map();
    for (const name of session.purpose === "audit" ? (state.audit?.targets ?? []) : []) {
      const deliverable = state.lanes.get(name)?.deliverable;
      const harm = deliverable && (await this.damageOf(deliverable));
      if (harm) damage.set(deliverable.id, harm);
    }
    const { saved, files } = result;
    if (files && session.purpose === "prepare") {
      const { prepared } = this.run.folder;
      await removeTree(prepared);
      await mkdir(prepared);
      writePrepared(prepared, files);
    }
    const events = endEvents(state, session, result, damage);
    const pins = events.flatMap((event) =>
      event.type === "turn_ended" && event.deliverable ? [DELIVERABLE_REFS + event.deliverable.id] : [],
    );
    if (saved && saved.commit !== state.lanes.get(session.lane ?? "")?.saved?.commit)
      pins.push(LANE_REFS + session.lane);
    // Refs first: the journal must never name a commit that the repository lacks.
    const commands = pins.map((ref) => `update ${ref} ${saved?.commit}\n`).join("");
    if (commands) await retryGitWrite(git.dir, () => git.run(["update-ref", "--stdin"], commands));
    this.run.recordAll(events);
  }

  /** Hashes a deliverable again, and says what no longer matches. */
  async damageOf({ id, commit, artifacts }: Deliverable): Promise<string | undefined> {
    try {
      for (const artifact of artifacts) await checkedArtifact(this.run.folder, artifact);
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
    return (await this.run.git.resolve(DELIVERABLE_REFS + id)) === commit
      ? undefined
      : "The hash of its pinned commit has changed.";
  }

  private async placeOf({ purpose, lane }: Session): Promise<SessionOrder["place"]> {
    const { state, git } = this.run;
    const { audits } = flowOf(state);
    if (purpose === "audit" && audits && state.audit)
      return { kind: "packet", files: await audits.evidence(this.run, state.audit) };
    if (purpose === "review" && state.review)
      return { kind: "packet", files: await reviewPacket(this.run, state.review) };
    const { saved, unsaved = false, startFrom, turns = 0 } = state.lanes.get(lane ?? "") ?? {};
    // Before a lane is reset, its old work is kept on the server too. A branch in its clone alone would be lost with
    // the worker.
    if (startFrom && saved)
      await retryGitWrite(git.dir, () => git.run(["update-ref", `${EARLIER_REFS}${lane}-turn-${turns}`, saved.commit]));
    if (worksInWorkspace(state, lane)) return { kind: "workspace", saved };
    return {
      kind: "clone",
      saved,
      unsaved,
      start_from: startFrom,
      follow_main: purpose === "turn" && followsMain(state, lane),
      prepared: purpose === "prepare" ? state.prepare.files : undefined,
      commit_work: state.flow.result === "branches",
    };
  }
}
