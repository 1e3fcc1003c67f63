import { Past } from "../../forge/dashboard/past.ts";
import { viewOf } from "../../forge/dashboard/view.ts";
import { ChartPoints } from "../../run/views/charts/chart-points.ts";
import { comparedRun } from "../../run/views/report/compare.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { reviewOf } from "../../run/views/report/review.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { statusOf } from "../../run/views/status/status.ts";
import { Night } from "./night.ts";

const FOLDER: any = { dir: "run", repo: "run/repo.git", publicKey: "key" };

/** What each reader is given of a simulated run. `live` is what its server would see. */
export function readersOf({ state, events }, live?: object) {
  state.workspace.dir ??= "work";
  const seen = liveStatusOf(FOLDER, state, live);
  const report = reportOf(state, seen, FOLDER);
  const points = new ChartPoints();
  for (const event of events) points.add(event);
  const past = new Past({ state, journal: { read: (after: number) => events.slice(after) } } as any);
  return {
    status: statusOf(state, seen),
    report,
    points,
    review: reviewOf(state, report, 0, 50),
    compared: comparedRun(state, report, points.all),
    view: viewOf(state, past, seen, 0, { name: "owner", role: "owner" }, true),
  };
}

/** A suite of 30 workloads that each take a millisecond, and a merge that speeds up 24 and slows down the other 6. */
export function mixedSuiteNight() {
  const factors = [...Array(24).fill(0.6), 1.01, 1.02, 1.03, 1.04, 1.05, 1.3];
  class Suite extends Night {
    override run(tree: string) {
      const times = factors.map((factor) => 1e6 * (this.trees.changes(tree).length > 0 ? factor : 1));
      const score = Math.round(times.reduce((product, time) => product * time ** (1 / 30), 1));
      return { score, metrics: Object.fromEntries(times.map((time, at) => [`work${at}.time_ns`, time])) };
    }
  }
  const night = new Suite({ guards: ["*.time_ns <= main+50%"] });
  night.submit({ name: "Cache the lookups", cost: 0 });
  return night.finish();
}
