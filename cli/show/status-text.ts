import { nameOf } from "../../run/views/report/merges.ts";
import type { PullStatus, RuleStatus, Status } from "../../run/views/status/status-schema.ts";
import { showScore } from "../../score/gain.ts";
import { count, oneLine, table } from "../../text/words.ts";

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

export function flagLines({ flags }: Pick<Status, "flags">, most: number): string[] {
  return flags.slice(-most).map((flag) => `Flag on ${nameOf(flag)}: ${oneLine(flag.text, 400)}`);
}

export function spendingLine({ gauges }: Status): string {
  const part = ({ name, used, limit, share }: Status["gauges"][number]): string =>
    `${name}: ${used}${limit === null ? "" : share === null ? ` (the limit is ${limit})` : ` of ${limit}`}.`;
  return gauges.map(part).join(" ");
}

export function statusText(status: Status): string {
  const { run_id, flow, state, message, url, lanes, prs, workers, warnings } = status;
  const needs = status.attention.map(({ text }) => text);
  const blocks = [
    needs.map((text) => `Needs you: ${text}`).join("\n"),
    [
      `Run ${run_id} (${status.label ? `${oneLine(status.label)}, ` : ""}${flow}): ${state}. ${oneLine(message ?? "")}`.trim(),
      url,
      ...status.headline.map(({ text }) => text),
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
