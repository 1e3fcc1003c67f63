import type { Measured } from "../../api/orders.ts";
import {
  digestsOf,
  type Fingerprints,
  fingerprintScript,
  type Target,
  takeFingerprints,
} from "../../platform/fingerprints.ts";
import { ContextKind, differingParts, type Parts } from "../../receipts/context.ts";
import { type Told, tellContexts } from "../../receipts/context-file.ts";
import { watchedBy } from "../../receipts/watched.ts";
import { contextSeen } from "../../run/judging/context.ts";
import type { Evaluation } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { contextDigest, contextEvents, kindOf } from "./context.ts";

/** Keeps the journal and the gate up to date with the linked data and the outside files. */
export class ContextWatch {
  private known: Fingerprints = {};

  constructor(
    private readonly run: Runtime,
    private readonly salt: string,
  ) {
    run.subscribe(({ type }) => type === "context_seen" && this.tellGate());
  }

  private targets(kind: ContextKind, names: string[]): Target[] {
    const { policy, workspace, settings } = this.run.state;
    const all = policy ? watchedBy(policy, kind, workspace.dir, settings.writable) : [];
    return all.filter(({ name }) => names.includes(name));
  }

  private async look(kind: ContextKind, names: string[]): Promise<Parts> {
    const found = await takeFingerprints(this.targets(kind, names), this.known);
    this.known = { ...this.known, ...found };
    return digestsOf(found);
  }

  tellGate(): void {
    const { state, folder } = this.run;
    const told = (kind: ContextKind): Told => {
      const { digest, parts, shared } = state.contexts[kind].now;
      const targets = this.targets(kind, shared);
      return {
        digest,
        script: fingerprintScript(targets, this.known, process.env),
        names: targets.map(({ name }) => name),
        known: this.known,
        parts: Object.fromEntries(Object.entries(parts).filter(([path]) => shared.includes(path))),
      };
    };
    tellContexts(folder.repo, { score: told("score"), holdout: told("holdout") });
  }

  /** Journals the context in which an evaluation ran. False if its result does not stand, and it will run again. */
  async take(evaluation: Evaluation, measured: Measured): Promise<boolean> {
    const { run, salt } = this;
    const judge = (here: Parts): ReturnType<typeof contextEvents> =>
      contextEvents(run.state, evaluation, measured, { salt, here });
    if (judge({}).events.length === 0) return true;
    const { events, stands } = judge(await this.look(kindOf(evaluation), Object.keys(measured.observed?.after ?? {})));
    run.recordAll(events);
    return stands;
  }

  /** Looks at what this machine can see of the data. Call it before stored evidence is used. */
  async lookAgain(): Promise<void> {
    for (const kind of ContextKind.options) {
      const { now } = this.run.state.contexts[kind];
      const elsewhere = Object.entries(now.parts).filter(([path]) => !now.shared.includes(path));
      const parts = { ...Object.fromEntries(elsewhere), ...(await this.look(kind, now.shared)) };
      if (differingParts(parts, now.parts).length === 0 || this.run.state.contexts[kind].now !== now) continue;
      this.run.record(contextSeen(this.run.state, kind, { ...now, parts, digest: contextDigest(parts, this.salt) }));
    }
  }
}
