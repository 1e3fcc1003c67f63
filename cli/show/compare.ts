import { comparedScores } from "../../run/views/figures/overall-gain.ts";
import type { Compared, ComparedRun } from "../../run/views/report/compare.ts";
import { showShare } from "../../score/gain.ts";
import { showChange } from "../../score/show-workloads.ts";
import { plotSvg } from "../../text/plot.ts";
import { CLOCK_STEPS, dollars, showCost, showDuration } from "../../text/units.ts";
import { escapeHtml, oneLine, table } from "../../text/words.ts";
import { type Assets, pageHtml, tableHtml } from "./html.ts";

const AXES = [
  { key: "cost_usd", title: "Gain against cost", show: dollars, steps: [0.01] },
  { key: "elapsed_ms", title: "Gain against time", show: showDuration, steps: CLOCK_STEPS },
] as const;
const STYLES = ["own", "bad", "good", "warn", "span-audit", "faint"];

type Axis = (typeof AXES)[number];

function nameOf({ label, run_id }: ComparedRun): string {
  return oneLine(label ?? run_id);
}

function factRows(runs: ComparedRun[]): string[][] {
  const facts: Record<string, (run: ComparedRun) => string> = {
    Run: nameOf,
    Flow: ({ flow, lanes }) => `${flow}, lanes: ${lanes}`,
    Agents: ({ agents }) => oneLine(agents.join(", "), 60),
    Baseline: ({ result }) => comparedScores(result)[0],
    Best: ({ result }) => comparedScores(result)[1],
    Gain: ({ gain_text }) => gain_text ?? "",
    Cost: ({ cost_usd, cost_unknown }) => showCost(cost_usd, cost_unknown.length > 0),
    "Gain a dollar": ({ gain_per_usd }) => (gain_per_usd === null ? "not known" : showShare(gain_per_usd)),
    Time: ({ elapsed_ms }) => showDuration(elapsed_ms),
    "Why it ended": ({ message }) => oneLine(message?.split("\n")[0] ?? "", 60),
  };
  return Object.entries(facts).map(([name, show]) => [name, ...runs.map(show)]);
}

/** A run that cost an unknown amount has no place on the axis of cost. */
function isOn({ key }: Axis, { cost_unknown }: ComparedRun): boolean {
  return key !== "cost_usd" || cost_unknown.length === 0;
}

/** Each run's gain after a quarter, a half, three quarters and all of the greatest time or cost among the runs. */
function quarterRows(runs: ComparedRun[], axis: Axis): string[][] {
  const { key, title, show } = axis;
  const most = Math.max(...runs.map((run) => run[key]));
  const cell = (run: ComparedRun, at: number): string => {
    const { gain = 0 } = run.steps.findLast((step) => step[key] <= at * (1 + 1e-6)) ?? {};
    return gain === null || !isOn(axis, run) ? "not known" : showShare(gain);
  };
  const row = (at: number): string[] => [show(at), ...runs.map((run) => cell(run, at))];
  return most > 0 ? [[title, ...runs.map(nameOf)], ...[0.25, 0.5, 0.75, 1].map((share) => row(share * most))] : [];
}

export function compareText({ runs, differences }: Compared): string {
  const tables = [factRows(runs), ...AXES.map((axis) => quarterRows(runs, axis))].map((rows) => table(rows));
  return [differences.map((text) => `Warning: ${text}`).join("\n"), ...tables].filter(Boolean).join("\n\n");
}

function chartHtml(runs: ComparedRun[], axis: Axis): string {
  const { key, title } = axis;
  const drawn = runs.flatMap((run, at) => {
    const steps = run.steps.flatMap((step): [number, number][] => (step.gain === null ? [] : [[step[key], step.gain]]));
    const points: typeof steps = [[0, 0], ...steps, [run[key], steps.at(-1)?.[1] ?? 0]];
    const style = STYLES[at % STYLES.length] ?? "";
    return isOn(axis, run) && run[key] > 0 ? [{ points, style, stepped: true, name: nameOf(run) }] : [];
  });
  if (drawn.length === 0) return "";
  const names = drawn.map(({ style, name }) => `<b class="${style}">${escapeHtml(name)}</b>`).join(", ");
  const svg = plotSvg(drawn, axis, { show: showChange });
  return `<section class="card"><h2>${title}</h2><figure><div role="img" aria-label="${title}">${svg}</div><figcaption>${names}. Higher is better.</figcaption></figure></section>`;
}

export function compareHtml({ runs, differences }: Compared, assets: Assets): string {
  return pageHtml(assets, "pfc runs, side by side", [
    ...differences.map((text) => `<p class="notice">${escapeHtml(text)}</p>`),
    tableHtml({ title: "The runs", rows: factRows(runs) }),
    ...AXES.map((axis) => chartHtml(runs, axis)),
  ]);
}
