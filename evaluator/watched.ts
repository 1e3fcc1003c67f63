import type { EvaluationOrder } from "../api/orders.ts";
import { digestsOf, type Fingerprints, type Target, takeFingerprints } from "../platform/fingerprints.ts";
import type { Observed } from "../receipts/context.ts";
import { outsidePaths, watchedBy } from "../receipts/watched.ts";
import type { Checkout } from "./checkout.ts";
import type { Place } from "./places/place.ts";

/** One slot's view of the linked data and the outside files, as they are where its commands run. */
export class Watcher {
  private known: Fingerprints = {};
  /** The checksums of what the slot's cached builds were made from. */
  private builtFrom: string | undefined;

  constructor(private readonly checkouts: Checkout[]) {}

  private async look(place: Place, targets: Target[]): Promise<Fingerprints> {
    const found = await (place.look ?? takeFingerprints)(targets, this.known);
    this.known = { ...this.known, ...found };
    return found;
  }

  /** Looks before an evaluation, and drops the builds that are out of date. The function that it returns looks after. */
  async watch(
    { policy, settings, holdout, command }: EvaluationOrder,
    home: string,
    place: Place,
  ): Promise<(ranSetup: boolean) => Promise<Observed | undefined>> {
    const kind = holdout ? "holdout" : command ? undefined : "score";
    const targets = kind || policy.setup ? watchedBy(policy, kind, home, settings.writable) : [];
    const inputsOfSetup = (data: Fingerprints, files: Fingerprints): string =>
      [
        ...policy.link.map((path) => data[path]?.digest),
        ...outsidePaths(policy.setup).map((path) => files[path]?.digest),
      ].join();
    const before = await this.look(place, targets);
    if (this.builtFrom !== inputsOfSetup(before, before)) for (const { setups } of this.checkouts) setups.forget();
    this.builtFrom = inputsOfSetup(before, before);
    return async (ranSetup) => {
      this.builtFrom = undefined;
      const [after] = await Promise.all([this.look(place, targets), place.requireIntact?.()]);
      // Setup may itself write to an outside file that it names. That change must not make the cached build look stale.
      this.builtFrom = inputsOfSetup(before, ranSetup ? after : before);
      const written = targets.filter(({ name, fileOnly }) => fileOnly && before[name]?.stamp !== after[name]?.stamp);
      return kind && { before: digestsOf(before), after: digestsOf(after), written: written.map(({ name }) => name) };
    };
  }
}
