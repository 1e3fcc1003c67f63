import { PAGE } from "../../api/page-size.ts";
import type { AuditRow, LaneView, View } from "../../api/view-routes.ts";
import type { RunEvent } from "../../run/events.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { boundedReport } from "../../run/team/replies.ts";
import { ChartPoints } from "../../run/views/charts/chart-points.ts";
import { narrate } from "../../run/views/status/narrate.ts";

const KEPT = 30;

/** The past, as the dashboard shows it. It is read from the journal only when a page asks. */
export class Past {
  readonly points = new ChartPoints();
  readonly audits = new Map<string, AuditRow>();
  /** Every lane or person that has submitted or measured anything, in the order in which they first did. */
  readonly lanes = new Set<string>();
  /** The events that ended each lane's turns, latest first. */
  private readonly turns = new Map<string, number[]>();
  private audit: AuditRow | undefined;
  recent: View["recent"] = [];

  constructor(private readonly run: Runtime) {}

  catchUp(): this {
    for (const event of this.run.journal.read(this.points.seq)) {
      this.points.add(event);
      this.add(event);
    }
    return this;
  }

  turnsOf(lane: string, from: number): Pick<LaneView, "turns" | "older"> {
    const all = this.turns.get(lane) ?? [];
    const turns = all.slice(from, from + PAGE).flatMap((seq) => {
      const event = this.run.journal.at(seq);
      if (event?.type !== "turn_ended") return [];
      const { session, turn, role, outcome, error, report } = event;
      return [{ session, turn, role, outcome, error, report: report && boundedReport(report) }];
    });
    return { turns, older: Math.max(0, all.length - from - PAGE) };
  }

  private add(event: RunEvent): void {
    const text = event.seq > this.run.state.seq - 10 * KEPT && narrate(event);
    if (text) this.recent = [{ seq: event.seq, at: event.at, text }, ...this.recent].slice(0, KEPT);
    if ((event.type === "pr_opened" || event.type === "evaluation_requested") && event.lane) this.lanes.add(event.lane);
    if (event.type === "turn_ended")
      this.turns
        .set(event.lane, this.turns.get(event.lane) ?? [])
        .get(event.lane)
        ?.unshift(event.seq);
    if (event.type === "session_started" && event.purpose === "audit")
      this.audit?.sessions.push({ session: event.session });
    if (event.type === "session_ended")
      Object.assign(this.audit?.sessions.find(({ session }) => session === event.session) ?? {}, {
        error: event.error,
      });
    if (!("audit" in event)) return;
    const { audit: id, revision } = event;
    const earlier = this.audits.get(id);
    if ("causes" in event) {
      const reasons = [...(earlier?.reasons ?? []), ...event.causes.map(({ reason }) => reason)].slice(-KEPT);
      const { triggers, targets } = event;
      this.audit = {
        id,
        revision,
        state: "open",
        triggers,
        targets,
        reasons,
        verdicts: [],
        sessions: earlier?.sessions ?? [],
      };
      this.audits.set(id, this.audit);
    } else if (earlier)
      Object.assign(
        earlier,
        "lanes" in event ? { state: "decided", verdicts: event.lanes } : { state: "abandoned", reason: event.reason },
      );
  }
}
