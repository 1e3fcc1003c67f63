import * as z from "zod";
import { UsageError } from "../text/errors.ts";
import { count, listSome, oneLine } from "../text/words.ts";
import { hasReviewer, laneNames, type Settings } from "./settings.ts";

export const ORCHESTRATOR = "orchestrator";
export const REVIEWER = "reviewer";
export const PREPARER = "preparer";

export const Agent = z.object({
  /** The name of its backend. */
  cli: z.string(),
  provider: z.string().optional(),
  /** For `cmd`, the program's path. */
  model: z.string(),
  effort: z.string().optional(),
});
export type Agent = z.infer<typeof Agent>;

const FORM = "Write [ROLE=]CLI[@PROVIDER]/MODEL[:EFFORT], as in claude/claude-opus-5:max or cmd/./agent.sh.";

/** How one backend's agents are written. With no `efforts`, what follows the slash is a program and not a model. */
export interface AgentForm {
  name: string;
  efforts?: string[];
}

export function roleOf(lane: string, turn: number): string {
  return `${lane.replace("-", "_")}_actor_${turn % 2 === 1 ? "a" : "b"}`;
}

export function showAgent({ cli, provider, model, effort }: Agent): string {
  return `${cli}${provider ? `@${provider}` : ""}/${model}${effort ? `:${effort}` : ""}`;
}

export function parseAgent(spec: string, forms: AgentForm[]): { role?: string; agent: Agent } {
  const fail = (cause: string): never => {
    throw new UsageError(`-a ${oneLine(spec)}: ${cause}`);
  };
  const [, name, written = "", provider, rest = ""] =
    /^(?:([\w-]+)=)?(\w+)(?:@([\w.-]+))?\/(.+)$/.exec(spec.trim()) ?? fail(FORM);
  const names = forms.map((form) => form.name);
  const { name: cli, efforts } =
    forms.find((form) => form.name === written.toLowerCase()) ??
    fail(`the CLI must be ${names.slice(0, -1).join(", ")} or ${names.at(-1)}. ${FORM}`);
  const role = name
    ?.toLowerCase()
    .replaceAll("-", "_")
    .replace(/^coordinator$/, ORCHESTRATOR);
  if (!efforts) return provider ? fail(`${cli} takes no provider.`) : { role, agent: { cli, model: rest } };

  const suffix = /:([a-z]+)$/i.exec(rest)?.[1]?.toLowerCase();
  const effort = efforts.find((known) => known === suffix);
  // Other providers' model names may end in a tag of their own, such as :latest.
  if (efforts.length === 0 && /^(low|medium|x?high|max)$/.test(suffix ?? ""))
    fail(`${cli} takes no effort. Set that in its own settings.`);
  if (suffix && !effort && !provider && efforts.length > 0)
    fail(`the effort for ${cli} must be one of ${efforts.join(", ")}.`);
  const model = effort ? rest.slice(0, -effort.length - 1) : rest;
  if (!/^\w[^\s,]*(?<!:)$/.test(model)) fail(`that is not a model's name. ${FORM}`);
  return { role, agent: { cli, provider, model, effort } };
}

/** How many lanes the agents are meant for: up to the last that a role names, or two each after the orchestrator. */
export function lanesImplied(agents: string[]): number {
  const specs = agents.flatMap((flag) => flag.split(/,(?=\s*[\w-]+[=@/])/));
  const named = specs.map((spec) => Number(/^\s*lane[-_](\d+)[\w-]*=/i.exec(spec)?.[1] ?? 1));
  const unnamed = specs.filter((spec) => !/^\s*[\w-]+=/.test(spec));
  return Math.max(1, Math.floor((unnamed.length - 1) / 2), ...named);
}

function byPosition(agents: Agent[], roles: string[]): (Agent | undefined)[] {
  if (agents.length === roles.length) return agents;
  if (agents.length > 2) {
    throw new UsageError(
      `${agents.length} agents do not fit ${count((roles.length - 1) / 2, "lane")}. Give 1, 2 or ${roles.length}, set --lanes, or name their roles, as in lane_1_actor_a=claude/MODEL.`,
    );
  }
  return roles.map((role) => (role.endsWith("_b") ? agents.at(-1) : agents[0]));
}

/**
 * Gives every role its agent. Named agents take their roles, and unnamed ones fill the rest. `pfc serve` has at most a
 * reviewer.
 */
export function castFrom(
  forms: AgentForm[],
  { agents, lanes, providers, require_review }: Pick<Settings, "agents" | "lanes" | "providers" | "require_review">,
  serving = false,
  onlyPrepares = false,
): Record<string, Agent> {
  const reviewed = hasReviewer({ agents });
  if (require_review && !reviewed)
    throw new UsageError("require_review needs a reviewer. Add one, as in -a reviewer=claude/claude-opus-5.");
  if (serving && !reviewed) return {};
  if (agents.length === 0)
    throw new UsageError("No agent was given. Add one, as in -a claude/claude-opus-5:max or -a cmd/./agent.sh.");
  const roles = [ORCHESTRATOR, ...laneNames(lanes).flatMap((lane) => [roleOf(lane, 1), roleOf(lane, 2)])];
  // A program's path may hold a comma, so a comma separates two agents only if a role or a backend's name follows it.
  const separator = new RegExp(`,(?=\\s*(?:[\\w-]+=|(?:${forms.map(({ name }) => name).join("|")})[@/]))`, "i");
  const specs = agents.flatMap((flag) => flag.split(separator)).map((spec) => parseAgent(spec, forms));
  const named = new Map<string, Agent>();
  for (const { role, agent } of specs) {
    if (agent.provider && !Object.hasOwn(providers, agent.provider)) {
      throw new UsageError(
        `There is no provider ${agent.provider}. Set providers.${agent.provider}.base_url and providers.${agent.provider}.api_key_env.`,
      );
    }
    if (role && role !== REVIEWER && role !== PREPARER && !roles.includes(role))
      throw new UsageError(
        `There is no role ${role} with ${count(lanes, "lane")}. The roles are ${listSome([REVIEWER, PREPARER, ...roles])}. For more lanes, set --lanes.`,
      );
    if (role && named.has(role)) throw new UsageError(`The role ${role} is given twice. Keep one.`);
    if (role) named.set(role, agent);
  }
  const reviewer = named.get(REVIEWER);
  const cast: Record<string, Agent> = reviewer ? { [REVIEWER]: reviewer } : {};
  if (serving) return cast;
  const unnamed = specs.filter(({ role }) => !role).map(({ agent }) => agent);
  const others = byPosition(unnamed, roles);
  // A script that was written for turns and plans would not know what to answer.
  const preparer = named.get(PREPARER) ?? unnamed.find(({ cli }) => cli !== "cmd");
  if (onlyPrepares && !preparer)
    throw new UsageError(
      `No agent fills the role ${PREPARER}. A cmd program must be named for it: -a ${PREPARER}=cmd/PATH`,
    );
  for (const [index, role] of roles.entries()) {
    const agent = onlyPrepares ? preparer : (named.get(role) ?? others[index]);
    if (!agent)
      throw new UsageError(
        `No agent fills the role ${role}. Add -a ${role}=CLI/MODEL, or one -a with no role to fill the rest.`,
      );
    cast[role] = agent;
  }
  return preparer ? { ...cast, [PREPARER]: preparer } : cast;
}
