import { closest, distance } from "fastest-levenshtein";
import * as z from "zod";
import { hasSecrets } from "../receipts/policy.ts";
import { isTimedByPfc } from "../score/metrics.ts";
import { aggregateOf, isPattern } from "../score/patterns.ts";
import { UsageError } from "../text/errors.ts";
import { count, oneLine } from "../text/words.ts";
import { lanesImplied } from "./agents.ts";
import type { Catalogue, FlowEntry } from "./catalogue.ts";
import { inner } from "./catalogue.ts";
import type { Given } from "./input.ts";
import { hostsOf, Settings, slotCount, withTime } from "./settings.ts";

type Nested = Record<string, unknown>;

export function keysOf(schema: z.core.$ZodType, prefix: string): string[] {
  const group = inner(schema);
  if (!(group instanceof z.ZodObject)) return [prefix];
  return Object.entries(group.shape).flatMap(([key, part]) => keysOf(part, prefix ? `${prefix}.${key}` : key));
}

/**
 * The known key that `name` is probably a typo of. A key that is far off is not suggested, since it may mean the
 * opposite.
 */
function nearKey(name: string, last: string, known: string[]): string | undefined {
  const nearest = closest(name, known);
  const slips = name.length < 5 ? 1 : 2;
  return known.find((one) => one.endsWith(`.${last}`)) ?? (distance(name, nearest) <= slips ? nearest : undefined);
}

function requireKnown(all: z.ZodObject, { path, source }: Given): void {
  let schema: z.core.$ZodType = all;
  for (const [depth, key] of path.entries()) {
    const group = inner(schema);
    const parent = path.slice(0, depth).join(".");
    if (group instanceof z.ZodRecord) schema = group.valueType;
    else if (!(group instanceof z.ZodObject))
      throw new UsageError(
        `${source}: ${parent} takes a single value. If that holds a colon or braces, put it in quotes.`,
      );
    else if (Object.hasOwn(group.shape, key)) schema = group.shape[key];
    else {
      const name = oneLine(path.join("."), 80);
      const near = nearKey(name, key, keysOf(group, parent));
      throw new UsageError(
        `${source}: unknown setting ${name}. ${near ? `Did you mean ${near}?` : "pfc schema lists the settings."}`,
      );
    }
  }
}

function assemble({ shape }: z.ZodObject, given: Given[]): Nested {
  const root: Nested = Object.create(null);
  for (const { path, value } of given) {
    let group = root;
    for (const key of path.slice(0, -1)) {
      if (typeof group[key] !== "object" || group[key] === null) group[key] = Object.create(null);
      group = group[key] as Nested;
    }
    const key = path.at(-1) ?? "";
    // Null asks for the default, unless it is a value of this setting.
    if (value === null && !(Object.hasOwn(shape, key) && inner(shape[key]) instanceof z.ZodNullable)) delete group[key];
    else group[key] = value;
  }
  return root;
}

function explain(issue: z.core.$ZodIssue, given: Given[]): string {
  const path = issue.path.filter((key) => typeof key === "string");
  const name = path.join(".");
  const written = given.findLast((one) => one.path.join(".") === name);
  if (!written) {
    const sibling = given.findLast((one) => path.slice(0, -1).every((key, depth) => one.path[depth] === key));
    return `${sibling?.source ?? "settings"}: ${oneLine(name)} is missing.`;
  }
  // The value of these settings is never shown, since it may be a secret.
  const shown = /^redis$|^notify|_env$|^acp\..*\.env\b/.test(name)
    ? ""
    : `, but is ${oneLine(JSON.stringify(written.value), 80)}`;
  return `${written.source}: ${oneLine(name)} ${issue.message}${shown}.`;
}

function requireOwnFlow(flows: FlowEntry[], settings: Settings, given: Given[]): void {
  for (const { path, source } of given) {
    const owner = flows.find((flow) => Object.hasOwn(flow.settings, path[0] ?? ""))?.name;
    if (owner && owner !== settings.flow) {
      throw new UsageError(
        `${source}: ${path[0]} is a setting of the ${owner} flow, and this is ${settings.flow}. Remove it, or add -f ${owner}.`,
      );
    }
  }
}

function requireSoundJudging(settings: Settings, { gated, workspaceLane }: ReturnType<FlowEntry["traits"]>): void {
  const { flow, primary, metric, guards, hidden, link, holdout, holdout_tolerance } = settings;
  const both = hidden.find((path) => link.some((shown) => `${shown}/`.startsWith(`${path}/`)));
  const problem = [
    settings.same_tolerance &&
      (settings.same === false || (settings.eval && !settings.same && !isTimedByPfc(primary))) &&
      "same_tolerance has no effect, since no output is compared. Add --same COMMAND.",
    primary && metric && "primary and metric each pick the score. Keep one.",
    settings.setup_incremental &&
      !settings.setup &&
      "setup_incremental has no effect without setup. Add --setup COMMAND.",
    primary &&
      isPattern(primary) &&
      !aggregateOf(primary) &&
      `primary is a pattern, so say how to combine its metrics, as in geomean(${oneLine(primary)}). There are geomean, mean and sum.`,
    holdout_tolerance && !holdout && "holdout_tolerance has no effect without holdout. Add --holdout COMMAND.",
    hasSecrets(settings) &&
      settings.eval === undefined &&
      "hidden and holdout need your own evaluator, since no agent may see them. Add --eval.",
    !gated &&
      (guards.length > 0 || holdout) &&
      `guards and holdout judge merges, and the ${flow} flow has none. Remove them, or use -f git-pr.`,
    settings.require_review &&
      !gated &&
      `require_review judges merges, and the ${flow} flow has none. Remove it, or use -f git-pr.`,
    workspaceLane &&
      hidden.length > 0 &&
      `In the ${flow} flow, ${workspaceLane} works in your own folder, where nothing can be hidden from it. Use -f git-pr.`,
    both && `${oneLine(both)} is under hidden, and link would show it to every lane. Take it out of link.`,
  ].find(Boolean);
  if (problem) throw new UsageError(problem);
}

function requireFitPlace(settings: Settings): void {
  const { eval_on, slurm_args, image, hidden, devices, eval_concurrency } = settings;
  const [slurm, hosts] = [eval_on.includes("slurm"), hostsOf(settings).length];
  const problem = [
    slurm_args.length > 0 && !slurm && "slurm_args has no effect without eval_on: slurm.",
    settings.image_args.length > 0 && !image && "image_args has no effect without image.",
    slurm &&
      image &&
      "image works here and on ssh hosts, but not on Slurm. Name your cluster's own container command in eval.",
    slurm && devices.length > 0 && "Slurm hands out the GPUs itself. Remove devices, and set slurm_args: --gpus=1.",
    (slurm || hosts > 0) &&
      hidden.length > 0 &&
      "hidden cannot be sealed on Slurm or an ssh host, where code could pass the data on. Run pfc worker on that machine, or evaluate here.",
    hosts > 0 &&
      devices.length > 0 &&
      devices.length !== hosts &&
      `Each ssh host is one slot, so devices needs one GPU id for each of the ${hosts}. To use two GPUs of a host, name it twice.`,
    hosts > 0 &&
      eval_concurrency > 1 &&
      eval_concurrency !== hosts &&
      "Each ssh host is one slot. Remove eval_concurrency, and name a host twice for two slots.",
  ].find(Boolean);
  if (problem) throw new UsageError(problem);
}

function requireConsistent(settings: Settings, gated: boolean): void {
  if (settings.eval !== undefined && !settings.goal) {
    throw new UsageError("eval needs a goal. Add --goal min if a lower score is better, or --goal max.");
  }
  const idle = (["goal", "metric", "primary", "check", "same", "target", "patience"] as const).find(
    (key) => settings[key] !== undefined && settings[key] !== false,
  );
  if (idle && settings.eval === undefined && !gated) {
    throw new UsageError(
      `${idle} has no effect without eval in the ${settings.flow} flow. Add --eval, or remove ${idle}.`,
    );
  }
  if (settings.eval_concurrency > 1 && settings.eval_concurrency !== slotCount(settings)) {
    throw new UsageError(
      `devices gives ${count(settings.devices.length, "evaluation slot")}, but eval_concurrency is ${settings.eval_concurrency}. Remove eval_concurrency. To share a GPU between slots, name it twice.`,
    );
  }
  if (settings.bridge?.kind === "gitea" && settings.bridge.url === "https://github.com")
    throw new UsageError("bridge.url is missing. Give your Gitea's web address.");
  if (!settings.redis && !(settings.local_jobs.includes("turn") && settings.local_jobs.includes("evaluate"))) {
    throw new UsageError(`local_jobs is ${settings.local_jobs}, but remote workers need Redis. Add --redis URL.`);
  }
}

/** Settings whose keys go together. Throws a UsageError that says which do not. */
export function checkedSettings({ flows }: Catalogue, given: Settings): Settings {
  const { time, primary = "pfc.wall_ms" } = given;
  const clash = [
    (given.eval ?? time) !== time && "eval",
    given.goal === "max" && "goal",
    given.metric && "metric",
    !isTimedByPfc(primary) && "primary",
  ].find(Boolean);
  if (time !== undefined && clash)
    throw new UsageError(
      `time makes the command's own duration the score, so ${clash} does not go with it. Remove one of them, as with -p ${clash}=`,
    );
  const settings = withTime(given);
  const traits = (flows.find(({ name }) => name === settings.flow) ?? flows[0]).traits(settings);
  requireFitPlace(settings);
  requireConsistent(settings, traits.gated);
  requireSoundJudging(settings, traits);
  return settings;
}

/** Turns what was written into settings. Later entries win. */
export function settingsFrom(catalogue: Catalogue, given: Given[]): Settings {
  const { schema } = catalogue;
  for (const one of given) requireKnown(schema, one);
  const written = assemble(schema, given);
  const parsed = schema.safeParse(written);
  if (!parsed.success)
    throw new UsageError(
      [...new Set(parsed.error.issues.map((issue) => explain(issue, given)))].slice(0, 5).join("\n"),
    );
  const { lanes } = catalogue.flows.find(({ name }) => name === parsed.data.flow) ?? {};
  const settings = Settings.parse(parsed.data);
  // Agents imply no more lanes than the general default, so that a mistyped role cannot start thirty.
  if (lanes && written.lanes === undefined)
    settings.lanes = Math.min(settings.lanes, Math.max(lanes, lanesImplied(settings.agents)));
  requireOwnFlow(catalogue.flows, settings, given);
  return checkedSettings(catalogue, settings);
}
