import type { RequestHandler } from "express";
import type { Registry } from "prom-client";
import type { Lane } from "../run/state.ts";
import type { Runtime } from "../run/store/runtime.ts";
import type { LiveStatus } from "../run/views/status/status-schema.ts";
import type { Auth } from "./auth.ts";

type Rows = [label: string, value: number][];

function tally(labels: string[]): Rows {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts];
}

/** Every value is read from the state at each scrape, so none is lost with a restart. */
async function registryOf({ state }: Runtime, liveStatus: () => LiveStatus): Promise<Registry> {
  const { Counter, collectDefaultMetrics, Gauge, Registry: Metrics } = (await import("prom-client")).default;
  const registry = new Metrics();
  collectDefaultMetrics({ register: registry });
  const metric = (name: string, help: string, label: string, rows: () => Rows): void => {
    const collect = (): void => {
      made.reset();
      for (const [key, value] of rows()) made.inc(label ? { [label]: key } : {}, value);
    };
    const made = new (name.endsWith("_total") ? Counter : Gauge)({
      name: `pfc_${name}`,
      help,
      labelNames: label ? [label] : [],
      registers: [registry],
      collect,
    });
  };
  const lanes = (): Lane[] => [...state.lanes.values()];
  const scores = (): Rows =>
    Object.entries({ baseline: state.baseline.measurement?.score, main: state.main.score }).filter(
      (row): row is Rows[number] => typeof row[1] === "number",
    );
  metric("score", "The score of the baseline and of main.", "of", scores);
  metric("cost_usd_total", "What the agents have cost.", "", () => [["", state.cost]]);
  metric("elapsed_seconds_total", "The run's own clock.", "", () => [["", liveStatus().elapsed_ms / 1000]]);
  metric("receipts_total", "Receipts issued.", "", () => [["", state.measurements.length]]);
  metric("merges_total", "Moves of main.", "", () => [["", state.moves.length]]);
  metric("turns_total", "Turns taken.", "lane", () => lanes().map(({ name, turns }) => [name, turns]));
  metric("lane_held", "1 for a lane that is held.", "lane", () =>
    lanes().map(({ name, held }) => [name, Number(held !== undefined)]),
  );
  metric("pull_requests", "Pull requests.", "state", () => tally(state.prs.map((pr) => pr.state)));
  metric("evaluations", "Evaluations not yet done.", "state", () =>
    tally([...state.evaluations.values()].map(({ running }) => (running ? "running" : "waiting"))),
  );
  metric("workers", "Workers that take each kind of job.", "jobs", () =>
    tally(liveStatus().workers.flatMap(({ jobs }) => jobs)),
  );
  metric("warnings", "Warnings in pfc status.", "", () => [["", liveStatus().warnings.length]]);
  return registry;
}

export function metrics(run: Runtime, auth: Auth, liveStatus: () => LiveStatus): RequestHandler {
  let registry: Promise<Registry> | undefined;
  return async (request, response) => {
    auth.admit(request, "read");
    registry ??= registryOf(run, liveStatus);
    response.type((await registry).contentType).send(await (await registry).metrics());
  };
}
