import type { Policy } from "../receipts/policy.ts";
import type { Revision } from "../receipts/statement.ts";
import type { Agent } from "./agents.ts";
import type {
  Cause,
  Deliverable,
  EndReason,
  EvaluationRequest,
  EventOf,
  Saved,
  StreamPosition,
  Workspace,
} from "./events.ts";
import type { Mission, Purpose, Report } from "./replies.ts";
import { laneNames, policyOf, type Settings } from "./settings.ts";

// Every time in the state is on the run's own clock, in milliseconds.

export type Measurement = EventOf<"receipt_issued">;
export type Move = EventOf<"main_moved">;

/** Sessions that are tried one after another: a lane's turns, the plan, an audit. */
export interface Attempts {
  /** The one that runs now. */
  session?: string;
  started: number;
  failures: number;
  rateLimits: number;
  notBefore: number;
  error?: string;
}

export interface Lane extends Attempts {
  name: string;
  turns: number;
  held?: string;
  mission?: Mission;
  missionSince: number;
  report?: Report;
  checkpoint?: Report;
  /** The last turn's status, unless that turn died or an audit has answered it. */
  status?: Report["status"];
  quietTurns: number;
  failureAudits: number;
  /** The last note that a valid turn has seen. */
  seen: number;
  saved?: Saved;
  /** Its last turn left files that only its clone has. */
  unsaved?: boolean;
  /** The last saved tree that was sent for scoring. */
  scored?: string;
  deliverable?: Deliverable;
}

export interface Session {
  id: string;
  purpose: Purpose;
  role: string;
  agent: string;
  lane?: string;
  turn?: number;
  revision?: number;
  /** The event that started it. */
  seq: number;
  usd: number;
  interjectedAt?: number;
}

/** Something for lanes to read: a lane's report, or a word from pfc, the owner or an adapter. */
export interface Note {
  seq: number;
  from: string;
  to?: string;
  turn?: number;
  status?: Report["status"];
  summary: string;
  share?: string;
  deliverable?: Deliverable;
}

export interface Evaluation extends EvaluationRequest {
  id: number;
  /** Lower goes first. */
  place: number;
  running: boolean;
  attempts: number;
  notBefore: number;
}

export interface PullRequest extends Revision {
  id: number;
  lane: string;
  branch: string;
  title: string;
  hypothesis: string;
  state: "draft" | "ready" | "merged" | "refused" | "replaced" | "closed";
  score: number | null;
  reason: string | null;
  receipt?: string;
}

export interface Audit extends Attempts {
  id: string;
  revision: number;
  causes: Cause[];
  targets: string[];
  /** The event that last opened or revised it. */
  seq: number;
  /** Revisions that made a coordinator's work stale. */
  restarts: number;
}

export interface Integration {
  deliverable: Deliverable;
  priority: number;
  mission: Mission;
  state: "queued" | "active" | "integrated" | "rejected";
  /** Lane 1's turns when it took the item up. */
  turnsBefore?: number;
  reason?: string;
}

export interface State {
  id: string;
  seq: number;
  elapsed: number;
  startedAt: string;
  task: string;
  settings: Settings;
  /** Empty for `pfc serve`. */
  cast: Record<string, Agent>;
  workspace: Workspace;
  stopping?: { reason: EndReason; message: string; now: boolean };
  ended?: { reason: EndReason; message: string };

  policy?: Policy;
  baseline: Revision & { measurement?: Measurement; error?: string };
  main: Revision & { score: number | null };
  moves: Move[];
  noise: "unknown" | "none" | "noisy";
  ledger: string;

  plan: Attempts & { done: boolean };
  lanes: Map<string, Lane>;
  sessions: Map<string, Session>;
  /** Agents that have answered at least once, so their login is known to work. */
  proven: Set<string>;
  loginFailure?: string;
  notes: Note[];
  cost: number;
  spending: Map<string, { payer: string; model: string; usd: number }>;
  artifacts: Set<string>;

  evaluations: Map<number, Evaluation>;
  lastEvaluation: number;
  /** Fair queueing: the place now being served, and the last one that each lane drew. */
  queue: { serving: number; drawn: Map<string, number> };
  measurements: Measurement[];
  /** The measurement that stands for each tree, and the verdict for each `tree:mainTree`. */
  trees: Map<string, Measurement>;
  verdicts: Map<string, Measurement>;
  best: Map<string, Measurement>;

  prs: PullRequest[];
  ready: Map<string, PullRequest>;
  decided: PullRequest[];
  /** The latest pull request of each branch that exists. */
  branches: Map<string, PullRequest>;

  audit?: Audit;
  audits: number;
  portfolioAt: number;
  /** Audits asked for from outside a lane's own turns. */
  requests: Cause[];
  evidence: { seq: number; lanes: string[]; summary: string; evidence: string[] }[];
  external: { ids: Set<string>; path?: string; position?: StreamPosition };
  deliverables: Map<string, Deliverable>;
  integrations: Integration[];

  round?: { number: number; turnsBefore: Map<string, number> };

  bridge: {
    /** Ids and body digests of the webhooks taken, and ids of the comments obeyed. */
    deliveries: Set<string>;
    commands: Set<number>;
    /** Who labelled each `number:commit`, and the commits that a comment allowed to be measured. */
    approvals: Map<string, string>;
    measurable: Set<string>;
    posted: Map<number, { digest: string; decided?: number }>;
    paused?: string;
  };
}

export function noAttempts(): Attempts {
  return { started: 0, failures: 0, rateLimits: 0, notBefore: 0 };
}

function newLane(name: string): Lane {
  return { ...noAttempts(), name, turns: 0, missionSince: 0, quietTurns: 0, failureAudits: 0, seen: 0 };
}

export function initialState(event: EventOf<"run_started">): State {
  const { run_id, task, settings, cast, workspace, baseline, ledger } = event;
  const names = Object.keys(cast).length > 0 ? laneNames(settings.lanes) : [];
  return {
    id: run_id,
    seq: event.seq,
    elapsed: 0,
    startedAt: event.at,
    task,
    settings,
    cast,
    workspace,
    policy: policyOf(settings, workspace.subdir),
    baseline: { ...baseline },
    main: { ...baseline, score: null },
    moves: [],
    noise: settings.repeats === "auto" ? "unknown" : settings.repeats === 1 ? "none" : "noisy",
    ledger,
    plan: { ...noAttempts(), done: names.length === 0 },
    lanes: new Map(names.map((name) => [name, newLane(name)])),
    sessions: new Map(),
    proven: new Set(),
    notes: [],
    cost: 0,
    spending: new Map(),
    artifacts: new Set(),
    evaluations: new Map(),
    lastEvaluation: 0,
    queue: { serving: 1, drawn: new Map() },
    measurements: [],
    trees: new Map(),
    verdicts: new Map(),
    best: new Map(),
    prs: [],
    ready: new Map(),
    decided: [],
    branches: new Map(),
    audits: 0,
    portfolioAt: 0,
    requests: [],
    evidence: [],
    external: { ids: new Set() },
    deliverables: new Map(),
    integrations: [],
    bridge: {
      deliveries: new Set(),
      commands: new Set(),
      approvals: new Map(),
      measurable: new Set(),
      posted: new Map(),
    },
  };
}
