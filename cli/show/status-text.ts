import { holdoutLine } from "../../run/views/headlines.ts";
import type { PullStatus, RuleStatus, Status } from "../../run/views/status-schema.ts";
import { showScore } from "../../score/gain.ts";
import { dollars, showCost, showDuration } from "../../text/units.ts";
import { count, oneLine, short, table } from "../../text/words.ts";

const PULLS_SHOWN = 8;

export function placeText({ place, waits_for }: PullStatus): string {
  return place === null ? "" : `number ${place} in line, waiting for ${waits_for}`;
}

export function pullTable(prs: PullStatus[]): string {
  return table(
    prs.map((pr) => [
      `#${pr.id}`,
      pr.state,
      showScore(pr.score),
      oneLine(pr.branch, 40),
      oneLine(pr.title, 60),
      pr.reverted === null ? placeText(pr) : "reverted",
    ]),
  );
}

export function ruleTable(rules: RuleStatus[]): string {
  return table(rules.map(({ id, lane, text }) => [`rule ${id}`, lane ?? "every lane", oneLine(text, 4000)]));
}

export function scoreLine({ goal, baseline, rescored, best, gain_text, noisy, gated }: Status): string | undefined {
  if (!goal) return undefined;
  const start = (rescored ?? baseline).score;
  if (start === null || best === null) return "Measuring the baseline.";
  if (noisy && gated) return `Main against ${rescored ? "the evaluator's last change" : "the baseline"}: ${gain_text}`;
  const since = rescored ? `${showScore(start)} when the evaluator changed` : `baseline ${showScore(start)}`;
  return `Best ${showScore(best)}, ${since}: ${gain_text}`;
}

export function flagLines({ flags }: Pick<Status, "flags">, most: number): string[] {
  return flags
    .slice(-most)
    .map(({ pr, commit, text }) => `Flag on ${pr ? `#${pr}` : short(commit)}: ${oneLine(text, 400)}`);
}

export function spendingLine({ elapsed_ms, cost_usd, cost_unknown, budget }: Status): string {
  const time = showDuration(elapsed_ms) + (budget.duration_ms ? ` of ${showDuration(budget.duration_ms)}` : "");
  return `${time}, ${showCost(cost_usd, cost_unknown.length > 0)}${budget.cost_usd ? ` of ${dollars(budget.cost_usd)}` : ""}`;
}

export function statusText(status: Status): string {
  const { run_id, flow, state, message, url, lanes, prs, workers, warnings } = status;
  const needs = status.attention.map(({ text }) => text);
  const blocks = [
    needs.map((text) => `Needs you: ${text}`).join("\n"),
    [
      `Run ${run_id} (${status.label ? `${oneLine(status.label)}, ` : ""}${flow}): ${state}. ${oneLine(message ?? "")}`.trim(),
      url,
      scoreLine(status),
      holdoutLine(status),
      spendingLine(status),
    ]
      .filter(Boolean)
      .join("\n"),
    table(
      lanes.map((lane) => [
        lane.name,
        lane.state,
        count(lane.turns, "turn"),
        oneLine(lane.mission ?? "", 40),
        oneLine(lane.activity, 100),
        lane.idea && state !== "ended" ? `on: ${oneLine(lane.idea, 80)}` : "",
      ]),
    ),
    pullTable(prs.filter((pr, index) => pr.state === "ready" || index >= prs.length - PULLS_SHOWN)),
    table(status.evaluations.map(({ id, lane, text }) => [`evaluation ${id}`, lane ?? "", oneLine(text, 400)])),
    flagLines(status, PULLS_SHOWN).join("\n"),
    ruleTable(status.rules),
    table(
      workers.map(({ name, jobs, running }) => ["worker", oneLine(name), jobs.join(","), running.join(" ") || "idle"]),
    ),
    warnings
      .filter((warning) => !needs.includes(warning))
      .map((warning) => `Warning: ${warning}`)
      .join("\n"),
  ];
  return blocks.filter(Boolean).join("\n\n");
}
