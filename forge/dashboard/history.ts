import type { AuditRow, LaneView, View } from "../../api/view-routes.ts";
import type { RunEvent } from "../../run/events.ts";
import { boundedReport } from "../../run/replies.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { ChartPoints } from "../../run/views/chart-points.ts";
import { narrate } from "../../run/views/narrate.ts";

const KEPT = 30;

/** The past, as the dashboard shows it. It is read from the journal only when a page asks. */
export class History {
  readonly points = new ChartPoints();
  readonly audits = new Map<string, AuditRow>();
  readonly turns = new Map<string, LaneView["turns"]>();
  recent: View["recent"] = [];

  constructor(private readonly run: Runtime) {}

  catchUp(): this {
    for (const event of this.run.journal.read(this.points.seq)) {
      this.points.add(event);
      this.add(event);
    }
    return this;
  }

  private add(event: RunEvent): void {
    const text = event.seq > this.run.state.seq - 10 * KEPT && narrate(event);
    if (text) this.recent = [{ seq: event.seq, at: event.at, text }, ...this.recent].slice(0, KEPT);
    if (event.type === "turn_ended") {
      const { lane, session, turn, role, outcome, error, report } = event;
      this.turns.set(
        lane,
        [
          { session, turn, role, outcome, error, report: report && boundedReport(report) },
          ...(this.turns.get(lane) ?? []),
        ].slice(0, KEPT),
      );
    }
    if (!("audit" in event)) return;
    const { audit: id, revision } = event;
    const earlier = this.audits.get(id);
    if ("causes" in event) {
      const reasons = [...(earlier?.reasons ?? []), ...event.causes.map(({ reason }) => reason)].slice(-KEPT);
      this.audits.set(id, {
        id,
        revision,
        state: "open",
        triggers: event.triggers,
        targets: event.targets,
        reasons,
        verdicts: [],
      });
    } else if (earlier)
      Object.assign(earlier, "lanes" in event ? { state: "decided", verdicts: event.lanes } : { state: "abandoned" });
  }
}
