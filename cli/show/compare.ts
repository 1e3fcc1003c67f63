import type { Compared, ComparedRun } from "../../run/views/compare.ts";
import { showScore } from "../../score/gain.ts";
import { dollars, showCost, showDuration } from "../../text/units.ts";
import { escapeHtml, oneLine, table } from "../../text/words.ts";
import { pageHtml, tableHtml } from "./html.ts";

const AXES = [
  { key: "cost_usd", title: "Score against cost", show: dollars },
  { key: "elapsed_ms", title: "Score against time", show: showDuration },
] as const;
const COLOURS = ["var(--link)", "var(--bad)", "var(--good)", "var(--warn)", "var(--audit)", "var(--faint)"];

function nameOf({ label, run_id }: ComparedRun): string {
  return oneLine(label ?? run_id);
}

function factRows(runs: ComparedRun[]): string[][] {
  const facts: Record<string, (run: ComparedRun) => string> = {
    Run: nameOf,
    Flow: ({ flow, lanes }) => `${flow}, lanes: ${lanes}`,
    Agents: ({ agents }) => oneLine(agents.join(", "), 60),
    Baseline: ({ baseline }) => showScore(baseline),
    Best: ({ best }) => showScore(best),
    Gain: ({ gain_text }) => gain_text ?? "",
    Cost: ({ cost_usd, cost_unknown }) => showCost(cost_usd, cost_unknown.length > 0),
    Time: ({ elapsed_ms }) => showDuration(elapsed_ms),
    "Why it ended": ({ message }) => oneLine(message?.split("\n")[0] ?? "", 60),
  };
  return Object.entries(facts).map(([name, show]) => [name, ...runs.map(show)]);
}

/** Each run's score after a quarter, a half, three quarters and all of the greatest time or cost among the runs. */
function quarterRows(runs: ComparedRun[], { key, title, show }: (typeof AXES)[number]): string[][] {
  const most = Math.max(...runs.map((run) => run[key]));
  const row = (at: number): string[] => [
    show(at),
    ...runs.map(({ steps }) => showScore(steps.findLast((step) => step[key] <= at)?.score)),
  ];
  return most > 0 ? [[title, ...runs.map(nameOf)], ...[0.25, 0.5, 0.75, 1].map((share) => row(share * most))] : [];
}

export function compareText({ runs, differences }: Compared): string {
  const tables = [factRows(runs), ...AXES.map((axis) => quarterRows(runs, axis))].map((rows) => table(rows));
  return [differences.map((text) => `Warning: ${text}`).join("\n"), ...tables].filter(Boolean).join("\n\n");
}

function chartHtml(runs: ComparedRun[], { key, title, show }: (typeof AXES)[number]): string {
  const most = Math.max(...runs.map((run) => run[key]));
  const scores = runs.flatMap(({ steps }) => steps.map(({ score }) => score));
  if (most === 0 || scores.length === 0) return "";
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const [x, y] = [
    (at: number): number => 2 + (596 * at) / most,
    (score: number): number => 156 - (152 * (score - low)) / (high - low || 1),
  ];
  const colour = (at: number): string => `style="color: ${COLOURS[at % COLOURS.length]}"`;
  const lines = runs.map((run, at) => {
    const path = run.steps.map((step, index) =>
      index === 0 ? `M${x(step[key])} ${y(step.score)}` : `H${x(step[key])}V${y(step.score)}`,
    );
    return `<path d="${path.join("")}H${x(run[key])}" ${colour(at)} fill="none" stroke="currentColor" stroke-width="2" vector-effect="non-scaling-stroke"/>`;
  });
  const names = runs.map((run, at) => `<b ${colour(at)}>${escapeHtml(nameOf(run))}</b>`).join(", ");
  const ranges = `From left to right, ${show(0)} to ${show(most)}. From bottom to top, ${showScore(low)} to ${showScore(high)}.`;
  return `<section class="card"><h2>${title}</h2><figure class="curve"><svg role="img" aria-label="${title}" viewBox="0 0 600 160" preserveAspectRatio="none">${lines.join("")}</svg><figcaption>${names}. ${ranges}</figcaption></figure></section>`;
}

export function compareHtml({ runs, differences }: Compared): string {
  return pageHtml("pfc runs, side by side", [
    ...differences.map((text) => `<p class="notice">${escapeHtml(text)}</p>`),
    tableHtml({ title: "The runs", rows: factRows(runs) }),
    ...AXES.map((axis) => chartHtml(runs, axis)),
  ]);
}
