import { count, oneLine } from "../../platform/text.ts";
import { showGain, showScore } from "../../receipts/gain.ts";
import type { PullStatus, Status } from "../../run/status-schema.ts";
import { dollars, showDuration } from "../../run/units.ts";
import { table } from "../output.ts";

const PULLS_SHOWN = 8;

export function pullTable(prs: PullStatus[]): string {
  return table(
    prs.map(({ id, state, score, branch, title }) => [
      `#${id}`,
      state,
      showScore(score),
      oneLine(branch, 40),
      oneLine(title, 60),
    ]),
  );
}

export function scoreLine({ goal, baseline, best }: Status): string | undefined {
  if (!goal) return undefined;
  if (baseline.score === null || best === null) return "Measuring the baseline.";
  return `Best ${showScore(best)}, baseline ${showScore(baseline.score)}: ${showGain(goal, best, baseline.score)}`;
}

export function spendingLine({ elapsed_ms, cost_usd, budget }: Status): string {
  const time = showDuration(elapsed_ms) + (budget.duration_ms ? ` of ${showDuration(budget.duration_ms)}` : "");
  return `${time}, ${dollars(cost_usd)}${budget.cost_usd ? ` of ${dollars(budget.cost_usd)}` : ""}`;
}

export function statusText(status: Status): string {
  const { run_id, flow, state, message, url, lanes, prs, workers, warnings } = status;
  const note =
    state === "crashed"
      ? `Its server died. Carry on with: pfc ${lanes.length > 0 ? "run" : "serve"} --resume ${run_id}`
      : oneLine(message ?? "");
  const blocks = [
    [`Run ${run_id} (${flow}): ${state}. ${note}`.trim(), url, scoreLine(status), spendingLine(status)]
      .filter(Boolean)
      .join("\n"),
    table(
      lanes.map((lane) => [
        lane.name,
        lane.state,
        count(lane.turns, "turn"),
        oneLine(lane.mission ?? "", 40),
        oneLine(lane.activity, 100),
      ]),
    ),
    pullTable(prs.slice(-PULLS_SHOWN)),
    table(
      workers.map(({ name, jobs, running }) => ["worker", oneLine(name), jobs.join(","), running.join(" ") || "idle"]),
    ),
    warnings.map((warning) => `Warning: ${warning}`).join("\n"),
  ];
  return blocks.filter(Boolean).join("\n\n");
}
