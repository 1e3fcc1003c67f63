import type { CheckStatus } from "../receipts/checks.ts";
import type { Context, ContextKind } from "../receipts/context.ts";
import type { Policy } from "../receipts/policy.ts";
import type { Outputs, Revision } from "../receipts/statement.ts";
import type { ScoreFormat } from "../score/reading/format.ts";
import type { Calibration, Columns, Isolation, Metrics, PairPlan, Side } from "../score/schemas.ts";
import type { Agent } from "../settings/agents.ts";
import { ORCHESTRATOR } from "../settings/agents.ts";
import { laneNames, policyOf, type Settings, slotCount } from "../settings/settings.ts";
import type {
  Car,
  Cause,
  Deliverable,
  Ending,
  EvaluationRequest,
  EventOf,
  Inheritance,
  Metering,
  NewEvent,
  ProviderProblem,
  Saved,
  StreamPosition,
  Workspace,
} from "./events.ts";
import type { FlowTraits } from "./flow-traits.ts";
import { type Behaviour, noBehaviour } from "./judging/behaviour.ts";
import type { Draft, PreparedFiles, TrialResult } from "./prepare/preparation.ts";
import type { RefusalCause } from "./refusal-cause.ts";
import type { Mission, Purpose, Report, SharedPlan } from "./team/replies.ts";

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
  /** Why the last session could not reach its model, while pfc waits to try again. */
  waitingOut?: ProviderProblem;
  /** Sessions in a row that cost something and gave no answer, although they did not fail. */
  cutShort: number;
  notBefore: number;
  error?: string;
}

export interface Lane extends Attempts {
  name: string;
  turns: number;
  held?: string;
  /** Paid turns in a row that left nothing behind. */
  emptyTurns: number;
  /** Why its agents cannot take a turn until the owner acts: a login, a spent provider, or the wrong model. */
  cannotRun?: string;
  mission?: Mission;
  /** The event that gave it that mission. */
  missionAt?: number;
  missionSince: number;
  report?: Report;
  checkpoint?: Report;
  /** The last turn's status, unless that turn died or an audit has answered it. */
  status?: Report["status"];
  /** The lane has reported that its mission has nothing left, and has had no new one. */
  exhausted?: boolean;
  /** Turns since its last outcome, progress or audit. */
  quietTurns: number;
  /** Its best losing tree since its last merge or new mission, and how far that was behind main. */
  bestLoser?: { score: number; gain: number };
  /** The event of its last merge, or of the last loser that beat its earlier ones. */
  progressAt?: number;
  /** The commit to which its next turn sets its files. */
  startFrom?: string;
  /** Audits in a row that its failures have caused. */
  failureAudits: number;
  /** The last event whose notes a successful turn has been shown. */
  seen: number;
  saved?: Saved;
  /** The lane's last turn could not be saved, so only its clone has those files. */
  unsaved?: boolean;
  /** The last saved tree that was sent for scoring. */
  scored?: string;
  deliverable?: Deliverable;
}

export interface AgentRecord {
  turns: number;
  usd: number;
  /** The least complete metering that any of its sessions has had. */
  metering?: Metering;
  /** Why it is not used until the owner acts. */
  held?: { code: "provider_spent" | "wrong_model"; text: string };
  /** How often in a row its provider has limited it, and when it is worth another try. */
  limits?: number;
  limitedUntil?: number;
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
  startedAt: number;
  usd: number;
  interjectedAt?: number;
}

/** Something for lanes to read: another lane's report, or a message from pfc, the owner or an external program. */
export interface Note {
  seq: number;
  from: string;
  to?: string;
  turn?: number;
  status?: Report["status"];
  summary: string;
  share?: string;
  deliverable?: Deliverable;
  /** The steps of main that the note is about. The note is withdrawn if the owner removes one of them. */
  about?: string[];
  /** The pull request whose refusal it gives. */
  pr?: number;
  /** The standing rule that it announces. */
  rule?: number;
}

export type Prepared = Draft & { from: string; trials: TrialResult[] };

export interface Rule {
  id: number;
  lane?: string;
  text: string;
}

/** Why a step of main no longer counts: another lane's tree took its place, or the owner took it out. */
export type Removal =
  { how: "displaced" | "discarded"; by: string } | { how: "reverted"; reason: string; by_pfc?: true };

/** An evaluation that gave no score: the tree failed, or with no measurement, the machine did. */
export type FailedEvaluation = { seq: number } & ({ measurement: Measurement } | { reason: string });

export interface Evaluation extends EvaluationRequest {
  id: number;
  /** Lower goes first. */
  place: number;
  running: boolean;
  /** When it began to wait, or to run. */
  since: number;
  attempts: number;
  notBefore: number;
  /** Set when a comparison in pairs starts. */
  plan?: PairPlan;
  worker?: string;
}

/** A commit that a lane has had measured, whether or not it was submitted. */
export interface Idea {
  lane: string;
  commit: string;
  title?: string;
  /** Main at the time. */
  base: string;
  /** `measured` means that the run says nothing either way: it was a single noisy run, or a lane's own command. */
  outcome: "better" | "worse" | "undecided" | "failed" | "measured";
  verdict: string;
  /** Null for a lane's own command. */
  score: number | null;
  measurement: Measurement;
  /**
   * The measured commit that this one builds on. If this one beats that commit but still loses to main, `climbsFrom`
   * names it too.
   */
  follows?: string;
  climbsFrom?: string;
}

export interface PullRequest extends Revision {
  /** Main when its commit was pushed. */
  base: string;
  /** The event that last changed it, and when that was. */
  seq: number;
  at: string;
  id: number;
  lane: string;
  branch: string;
  title: string;
  hypothesis: string;
  state: "draft" | "ready" | "merged" | "refused" | "replaced" | "closed";
  score: number | null;
  reason: string | null;
  cause?: RefusalCause;
  /** The agent in whose turn it was opened. */
  agent?: string;
  /** The step of main that merged it. */
  landed?: string;
  receipt?: string;
  /** As they stood when it was decided. */
  checks?: CheckStatus[];
}

/** A ready pull request's part of the merge train. */
export interface Queued {
  pr: PullRequest;
  /** The event that made it ready, or the resume after that. Failures from before are not held against it. */
  seq: number;
  readyAt: number;
  /** How many that were submitted after it have been decided first. */
  passedOver: number;
  /** By the tree that each is built on. */
  cars: Map<string, Car & { seq: number }>;
  /**
   * The main that it was first tried against. That comparison goes on even if main moves, to learn whether it gains
   * anything.
   */
  firstBase?: State["main"];
  timedOut?: boolean;
}

/** A pull request that was refused as undecided, and that idle slots go on measuring. */
export interface Undecided extends Queued {
  /** How many evaluations idle slots have given it. */
  rounds: number;
}

export type PooledRun = Pick<Measurement, "seq" | "receipt" | "metrics"> & { score: number };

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

/** A tree's holdout result. With no `score` the holdout failed, and `fault` is set if the tree was not to blame. */
export interface Holdout {
  seq: number;
  /** What `holdoutContext` gave when it was measured. */
  context: string;
  score: number | null;
  /** The score of the tree that it would replace, if that tree was run beside it. */
  before?: number;
  /** Both sides' runs, if that tree was run beside it. */
  samples?: { candidate: number[]; main: number[] };
  /** How far apart its runs lay. */
  scatter: number;
  fault?: "machine" | "main";
  outputs?: Outputs;
}

/** The reviewer's reading of a win that is about to land. There is one at a time. */
export type MergeReview = Attempts &
  Pick<EventOf<"merge_review_opened">, "pr" | "work" | "base" | "commit" | "receipt"> & {
    /** Sessions that the reviewer itself left without an answer. */
    unanswered: number;
  };

/** What came of a review of `tree` against the commit `base`. */
export type Reviewed = EventOf<"merge_reviewed"> & { tree?: string; base?: string };

export interface Integration {
  deliverable: Deliverable;
  priority: number;
  mission: Mission;
  state: "queued" | "active" | "integrated" | "rejected";
  /** How many turns lane 1 had taken when it began this integration. */
  turnsBefore?: number;
  reason?: string;
}

/** The run itself: what it was asked to do, and how it stands. */
interface RunPart {
  id: string;
  seq: number;
  elapsed: number;
  startedAt: string;
  /** The time of the latest event. */
  at: string;
  after?: Inheritance;
  task: string;
  /** The resume that last changed the task. */
  taskChangedAt?: number;
  settings: Settings;
  /** The settings without the preparer's. */
  ownSettings: Settings;
  flow: FlowTraits;
  /** The flow's own reducers, which see each event after the common ones. */
  reducers?: Reducers;
  /** For `pfc serve`, at most a reviewer. */
  cast: Record<string, Agent>;
  workspace: Workspace;
  stopping?: Ending & { now: boolean };
  ended?: Ending;
}

/** Main, and the steps that brought it where it is. */
interface MainPart {
  /** False for a run from before format 4, which keeps the defaults of its day. */
  strict: boolean;
  policy?: Policy;
  /** Set once a preparer's `.pfc/` is in the baseline. `from` is the baseline as it was before that commit. */
  prepared?: Prepared;
  /** The preparer's tries. `files` and `reply` are its latest, and `only` is set by `pfc prepare`. */
  prepare: Attempts & {
    wanted?: boolean;
    only?: boolean;
    files: PreparedFiles;
    reply?: Omit<Draft, "files">;
    untested?: boolean;
  };
  baseline: Revision & { measurement?: Measurement; error?: string; fault?: "metric_missing" | "holdout" | "probe" };
  main: Revision & { score: number | null };
  moves: Move[];
  /** The owner's own steps of main: adoptions and reverts. */
  adoptions: Move[];
  /** The last of those that changed the evaluator. Scores from before it do not compare with later ones. */
  rescored?: Move;
  /** By commit. */
  removed: Map<string, Removal>;
  /** The owner's adoptions and reverts that have been asked for, and have neither landed nor failed. */
  ownerSteps: number;
  ledger: string;
}

/** What a win is judged by: metrics, the holdout and the reviewer. */
interface JudgingPart {
  format?: ScoreFormat;
  /** The line that gives the evaluator a constant seed, if it has one and ignores `PFC_SEED`. */
  fixedSeed?: EventOf<"protection_found">["fixed_seed"];
  behaviour: Behaviour;
  /** The metrics that tables have from the event `seq` on. A new evaluator fixes them anew. */
  columns: (Columns & { seq: number })[];
  /** How far apart the guarded metrics lay in the baseline's runs. */
  scatter?: Metrics;
  /** By `tree` and, for runs beside another, by `tree:base`. Only the owner may learn these scores. */
  holdouts: Map<string, Holdout>;
  /** Every holdout that is run only once gets this seed, so that they compare. */
  holdoutSeed?: number;
  review?: MergeReview;
  reviewsStarted: number;
  /** By the tree that the lane wrote, so that sending it again buys no second opinion. */
  reviews: Map<string, Reviewed>;
}

/** What is known of the score's noise. */
interface NoisePart {
  noise: "unknown" | "none" | "noisy";
  calibration?: Calibration;
  /** The latest pairs' errors on each worker, from which its noise is learnt. The worker that ran last comes last. */
  residuals: Map<string, number[]>;
  /** Under random noise: each tree's single runs as a candidate, and its fresh ones as a base. */
  pools: Record<Side, Map<string, PooledRun[]>>;
  /** For each tree that a lane wrote, the comparisons that it has started since it last won one. */
  attempts: Map<string, string[]>;
  /** The latest run of main. */
  usualRun?: Measurement["run"];
  /** How lanes were kept from the last comparison. */
  isolation?: Isolation;
  /** The last fresh comparison of main with the baseline, and the tree for which one was last asked. */
  confirmation?: Measurement;
  confirming?: string;
  /** Why that comparison gave no result, if it failed. */
  confirmationFailure?: string;
}

/** The lanes and their agents: what they were told, what they tried, and what they cost. */
interface TeamPart {
  plan: Attempts & SharedPlan & { done: boolean };
  lanes: Map<string, Lane>;
  /** The time of the last gain, from which `patience` counts. */
  gainAt: number;
  /** With no gate: the best score that any lane has had. */
  peak?: number;
  /** By commit, latest last. */
  ideas: Map<string, Idea>;
  /** Reports of `no_result`. */
  deadEnds: { seq: number; lane: string; turn: number; summary: string }[];
  sessions: Map<string, Session>;
  /** Agents that have answered at least once, so their login is known to work. */
  proven: Set<string>;
  agentFailure?: string;
  notes: Note[];
  rules: Rule[];
  lastRule: number;
  cost: number;
  spending: Map<string, { payer: string; model: string; usd: number }>;
  agents: Map<string, AgentRecord>;
  /** How often in a row the run has ended with every lane held, and no turn got anywhere in between. */
  heldEndings: number;
  /** What each target of `notify` has been told. An item is the target's digest and the entry's key. */
  notified: Set<string>;
  /** By id, latest last. */
  artifacts: Map<string, EventOf<"artifact_stored">>;
}

/** The evaluator's queue, and all that it has measured. */
interface EvaluatorPart {
  evaluations: Map<number, Evaluation>;
  lastEvaluation: number;
  /** Fair queueing: the priority of the evaluation that started last, and the last one given to each lane. */
  queue: { serving: number; drawn: Map<string, number> };
  measurements: Measurement[];
  /** The same, by receipt. */
  receipts: Map<string, Measurement>;
  /** The measurement that stands for each tree, and the verdict for each `tree:mainTree`. */
  trees: Map<string, Measurement>;
  verdicts: Map<string, Measurement>;
  best: Map<string, Pick<Measurement, "score" | "commit" | "tree" | "receipt">>;
  /** What `pfc evaluate` found for each tree that a lane wrote, and the score of what it was built on. */
  tried: Map<string, { measurement: Measurement; base: number }>;
  /** Failed trees by `tree`, and evaluations that the machine lost by `tree:mainTree`. */
  failedEvaluations: Map<string, FailedEvaluation>;
  /** How often each tree that a lane wrote has failed its check since it last passed. */
  checkFailures: Map<string, number>;
  /** How often the sandbox has refused a write in each folder. */
  refusedWrites: Map<string, { turns: number; evaluations: number }>;
  health: {
    /**
     * How many trees have failed in a row, and what that count was when main was last measured to check the evaluator.
     */
    failures: number;
    probed: number;
    /** Whether the last of them was a pull request's. */
    submitted: boolean;
    main?: string;
    machine?: string;
  };
  /** What evaluations depend on beside their tree, as it was last seen, and the paths that have ever differed. */
  contexts: Record<ContextKind, { now: Context; changed: Set<string> }>;
  /** `verdicts` is the current context's entry. */
  verdictsByContext: Map<string | undefined, Map<string, Measurement>>;
  /** Evaluations that can run at once, on all workers. */
  slots: number;
  /**
   * The slot time that was available up to `countedTo`, and how much was used. Also how long lanes waited for slots and
   * for decisions.
   */
  usage: { offered: number; countedTo: number; used: number; slotWait: number; decisionWait: number };
}

interface PullsPart {
  prs: PullRequest[];
  /** By lane, in the order of submission. */
  ready: Map<string, Queued>;
  decided: PullRequest[];
  undecided: Map<number, Undecided>;
  /** Those that were replaced by one that lacks their change. Each is ready again when its lane has no other. */
  returning: Set<PullRequest>;
  /** The latest pull request of each branch that exists. */
  branches: Map<string, PullRequest>;
}

/** What only one flow, or the bridge, keeps. */
interface ExtraPart {
  audit?: Audit;
  audits: number;
  /** The last audit, if it was abandoned. */
  abandoned?: { audit: string; reason: string };
  portfolioAt: number;
  /** Audits asked for from outside a lane's own turns. */
  requests: Cause[];
  evidence: { seq: number; lanes: string[]; summary: string; evidence: string[] }[];
  external: { ids: Set<string>; path?: string; position?: StreamPosition };
  deliverables: Map<string, Deliverable>;
  integrations: Integration[];

  round?: { number: number; of: number; turnsBefore: Map<string, number> };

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

export interface State
  extends RunPart,
    MainPart,
    JudgingPart,
    NoisePart,
    TeamPart,
    EvaluatorPart,
    PullsPart,
    ExtraPart {}

export function noAttempts(): Attempts {
  return { started: 0, failures: 0, rateLimits: 0, cutShort: 0, notBefore: 0 };
}

function newLane(name: string): Lane {
  return { ...noAttempts(), name, turns: 0, missionSince: 0, quietTurns: 0, emptyTurns: 0, failureAudits: 0, seen: 0 };
}

/** Each reducer changes the state in place, and depends on nothing but the state and the event. */
export type Reducers = { [T in NewEvent["type"]]?: (state: State, event: EventOf<T>) => void };

export function initialState(event: EventOf<"run_started">, flow: FlowTraits, reducers?: Reducers): State {
  const { run_id, task, settings, cast, workspace, baseline, ledger, after } = event;
  const names = cast[ORCHESTRATOR] ? laneNames(settings.lanes) : [];
  const verdicts = new Map<string, Measurement>();
  const unseen = (): State["contexts"]["score"] => ({
    now: { parts: {}, shared: [], outputs: {} },
    changed: new Set(),
  });
  return {
    id: run_id,
    seq: event.seq,
    elapsed: 0,
    startedAt: event.at,
    at: event.at,
    after,
    gainAt: 0,
    ideas: new Map(),
    deadEnds: [],
    task,
    settings,
    flow,
    reducers,
    cast,
    workspace,
    strict: event.strict === true,
    policy: policyOf(settings, workspace.subdir, event.strict === true),
    behaviour: noBehaviour(),
    ownSettings: settings,
    prepare: { ...noAttempts(), files: {}, only: event.only_prepare },
    baseline: { ...baseline },
    main: { ...baseline, score: null },
    moves: [],
    adoptions: [],
    removed: new Map(after?.reverts.map(({ commit, reason }) => [commit, { how: "reverted", reason }])),
    columns: [],
    ownerSteps: 0,
    holdouts: new Map(),
    reviewsStarted: 0,
    reviews: new Map(),
    noise: settings.repeats === "auto" ? "unknown" : settings.repeats === 1 ? "none" : "noisy",
    ledger,
    plan: { ...noAttempts(), done: names.length === 0 },
    lanes: new Map(names.map((name) => [name, newLane(name)])),
    sessions: new Map(),
    proven: new Set(),
    notes: [],
    rules: [...(after?.rules ?? [])],
    lastRule: after?.rules.at(-1)?.id ?? 0,
    cost: 0,
    spending: new Map(),
    agents: new Map(),
    heldEndings: 0,
    notified: new Set(),
    artifacts: new Map(),
    evaluations: new Map(),
    lastEvaluation: 0,
    queue: { serving: 1, drawn: new Map() },
    measurements: [],
    receipts: new Map(),
    trees: new Map(),
    verdicts,
    best: new Map(),
    tried: new Map(),
    failedEvaluations: new Map(),
    checkFailures: new Map(),
    refusedWrites: new Map(),
    health: { failures: 0, probed: 0, submitted: false },
    contexts: { score: unseen(), holdout: unseen() },
    verdictsByContext: new Map([[undefined, verdicts]]),
    slots: slotCount(settings),
    usage: { offered: 0, countedTo: 0, used: 0, slotWait: 0, decisionWait: 0 },
    prs: [],
    ready: new Map(),
    decided: [],
    undecided: new Map(),
    returning: new Set(),
    residuals: new Map(),
    pools: { candidate: new Map(), main: new Map() },
    attempts: new Map(),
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
