import * as z from "zod";
import { finite, mean } from "../../../score/gain.ts";
import type { RunEvent } from "../../events.ts";

const when = {
  seq: z.int(),
  t: z.number(),
  usd: z.number(),
  /** The dashboard's page for it. */
  page: z.string(),
};

/**
 * One thing to draw on a chart or a timeline. `t` is the run's clock, and `usd` its cost by then, with all that the
 * sessions then under way went on to report next. Some report only as they end, and no gain may look cheaper for that.
 */
export const ChartPoint = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("candidate"), ...when, lane: z.string(), score: z.number() }),
  /** `noise` is the standard deviation of main's own samples. */
  z.object({
    kind: z.literal("main"),
    ...when,
    lane: z.string(),
    score: z.number(),
    noise: z.number(),
    pr: z.int().optional(),
  }),
  z.object({ kind: z.enum(["turn", "failed", "evaluation", "audit"]), ...when, lane: z.string(), from: z.number() }),
]);
export type ChartPoint = z.infer<typeof ChartPoint>;

function deviation(samples: number[]): number {
  const middle = mean(samples);
  return samples.length < 2
    ? 0
    : finite(Math.hypot(...samples.map((sample) => sample - middle)) / Math.sqrt(samples.length - 1));
}

/** Folds events into points. */
export class ChartPoints {
  readonly all: ChartPoint[] = [];
  seq = 0;
  private usd = 0;
  /** For each point, the event that last changed it. For each session, how many points there were when it last paid. */
  private readonly changedAt: number[] = [];
  private readonly paidUpTo = new Map<string, number>();
  private baseline: number[] = [];
  private readonly noise = new Map<string, number>();
  private readonly lanes = new Map<number, string>();
  private readonly open = new Map<
    string,
    { kind: "turn" | "evaluation" | "audit"; lanes: string[]; from: number; page: string }
  >();

  /** The spans that have begun and not ended, as they stand at `t`. */
  unfinished(t: number): ChartPoint[] {
    return [...this.open.values()].flatMap(({ kind, lanes, from, page }) =>
      lanes.map((lane) => ({ kind, lane, from, page, t, seq: this.seq, usd: this.usd })),
    );
  }

  /** The points that are new or changed since the event `after`. They are always the last ones. */
  since(after: number): ChartPoint[] {
    return this.all.slice(this.changedAt.findLastIndex((seq) => seq <= after) + 1);
  }

  add(event: RunEvent): void {
    this.seq = event.seq;
    if (event.type === "spent") {
      const from = this.paidUpTo.get(event.session) ?? this.all.length;
      for (const point of this.all.slice(from)) point.usd += event.usd;
      this.changedAt.fill(event.seq, from);
      this.usd += event.usd;
    }
    if (event.type === "spent" || event.type === "turn_started" || event.type === "session_started")
      this.paidUpTo.set(event.session, this.all.length);
    this.draw(event);
    while (this.changedAt.length < this.all.length) this.changedAt.push(event.seq);
  }

  private draw(event: RunEvent): void {
    const now = { seq: event.seq, t: event.elapsed_ms, usd: this.usd, page: `measurements/${event.seq}` };
    const close = (key: string, failed = false): void => {
      const { kind = "turn", lanes = [], from = 0, page: own = "" } = this.open.get(key) ?? {};
      const page = event.type === "receipt_issued" ? now.page : own;
      this.open.delete(key);
      this.all.push(...lanes.map((lane): ChartPoint => ({ kind: failed ? "failed" : kind, lane, from, ...now, page })));
    };
    switch (event.type) {
      case "turn_started":
        this.open.set(event.session, {
          kind: "turn",
          lanes: [event.lane],
          from: now.t,
          page: `lanes/${event.lane}/${event.session}`,
        });
        break;
      case "turn_ended":
        close(event.session, event.outcome !== "ok");
        break;
      case "audit_opened":
      case "audit_revised":
        this.open.set(event.audit, {
          kind: "audit",
          lanes: event.targets,
          page: `audits/${event.audit}`,
          from: this.open.get(event.audit)?.from ?? now.t,
        });
        break;
      case "audit_decided":
      case "audit_abandoned":
        close(event.audit);
        break;
      case "evaluation_requested":
        if (event.lane) this.lanes.set(event.evaluation, event.lane);
        break;
      case "evaluation_started":
        this.open.set(`${event.evaluation}`, {
          kind: "evaluation",
          lanes: [this.lanes.get(event.evaluation) ?? ""],
          page: `logs/evaluation.${event.evaluation}`,
          from: now.t,
        });
        break;
      case "evaluation_cancelled":
      case "evaluation_timed_out":
      case "main_probed":
      case "holdout_measured":
      case "evaluation_retried":
      case "evaluation_dropped":
        close(`${event.evaluation}`);
        break;
      case "receipt_issued": {
        const { kind, score, samples, lane = "", reuses } = event;
        close(`${event.evaluation}`);
        if (kind === "baseline" || kind === "calibration") {
          this.baseline = [...this.baseline, ...samples];
          this.all.push({
            kind: "main",
            ...now,
            lane: "",
            score: kind === "baseline" ? (score ?? 0) : (this.baseline[0] ?? 0),
            noise: deviation(this.baseline),
          });
        }
        if (event.verdict?.improves) this.noise.set(event.receipt, deviation(samples));
        if (kind === "measurement" && score !== null && !reuses && !event.continues)
          // The commit may not have a pull request yet, so the page looks that up when the point is clicked.
          this.all.push({ kind: "candidate", ...now, page: `${now.page}/pr`, lane, score });
        break;
      }
      case "main_moved":
        this.all.push({
          kind: "main",
          ...now,
          lane: event.lane ?? "",
          score: event.score,
          noise: this.noise.get(event.receipt) ?? 0,
          pr: event.pr,
          page: `review/${event.seq}`,
        });
        break;
      case "run_ended":
        for (const key of [...this.open.keys()]) close(key);
        break;
    }
  }
}
