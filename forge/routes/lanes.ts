import * as z from "zod";
import type { Evaluated } from "../../api/evaluated.ts";
import * as routes from "../../api/lane-routes.ts";
import { isActive, lanesOf } from "../../flows/lanes.ts";
import { agentOf } from "../../flows/sessions.ts";
import { backendOf } from "../../lanes/backends/registry.ts";
import { adviceOn, conflictText } from "../../queue/evaluation/advice.ts";
import type { Work } from "../../queue/evaluation/forecast.ts";
import { conflictsOf, evaluateWork } from "../../queue/evaluation/forecast.ts";
import { changedFiles, noteWork } from "../../queue/jobs/changed-files.ts";
import { planTrain } from "../../queue/train/train.ts";
import { search } from "../../run/history/search.ts";
import { findPull, ideaOf, outputOf } from "../../run/lookups.ts";
import type { RefusalCause } from "../../run/refusal-cause.ts";
import type { Measurement, PullRequest } from "../../run/state.ts";
import { putArtifact } from "../../run/store/artifacts.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { SMALL_SUITE } from "../../run/team/brief.ts";
import { parseReply, Report } from "../../run/team/replies.ts";
import { forLanes, workloadsOf } from "../../run/views/figures/workloads.ts";
import { pullDetails, pullStatus } from "../../run/views/status/status.ts";
import type { PullStatus } from "../../run/views/status/status-schema.ts";
import { waitingLines } from "../../run/views/status/waiting.ts";
import { LIMITS } from "../../settings/limits.ts";
import { Refusal, TooLarge } from "../../text/errors.ts";
import { oneLine, short } from "../../text/words.ts";
import { type Api, type Call, requireAtMost } from "../api.ts";
import type { Engine } from "../server/engine.ts";
import type { OpenHistory } from "./history.ts";

const Checkpoint = Report.extend({ status: Report.shape.status.default("progress") });
const ArtifactWords = z.object({ name: z.string().default("artifact"), about: z.string().optional() });
const NEAREST = 3;

export async function requireCommit({ git }: Runtime, commit: string): Promise<Work> {
  const [object] = await git.objects([`${commit}^{commit}`]);
  const [, tree, parent, subject = ""] =
    /^tree (\w{40})\n(?:parent (\w{40}))?[\s\S]*?\n\n(.*)/.exec(object?.toString() ?? "") ?? [];
  if (!tree) throw new Refusal(`The server does not have the commit ${short(commit)}. Push it first.`);
  return { commit, tree, parent, title: oneLine(subject) };
}

const NEXT_STEP: Partial<Record<RefusalCause, string>> = {
  protected: ". Put those back as origin/main has them, and commit.",
  stale: ". Put those back as origin/main has them, and commit.",
  reverted: "\nTake that change out, and commit.",
};

/** What lanes, and people with a lane's token, do. */
export function laneRoutes(api: Api, engine: Engine, history: OpenHistory): void {
  const { run, pulls, evaluations, sessions, loop } = engine;
  const { state } = run;
  const { router, auth } = api;
  /** Runs `work` for an agent's request. The wait does not count toward its idle_timeout. */
  const asAgentCall = async <T>({ caller }: Call, work: () => T | Promise<T>): Promise<T> => {
    const done = loop.leases.get(caller.session ?? "")?.beginCall();
    try {
      return await work();
    } finally {
      done?.();
    }
  };

  const evaluate = async (
    { commit, command, compare }: z.infer<typeof routes.evaluate.input>,
    { caller: { name: lane }, left }: Call,
  ): Promise<Evaluated> => {
    const revision = await requireCommit(run, commit);
    const { policy } = evaluations;
    const answer = (measurement: Measurement): Omit<Evaluated, "improves" | "advice"> => {
      const { receipt, tree, score, verdict, failure, metrics = {} } = measurement;
      return {
        ...{ receipt, tree, score, metrics, verdict: verdict ?? null, failure: failure?.detail ?? null },
        ...{ main_score: state.main.score, judged: "main", base_score: state.main.score, conflicts: [] },
        output: outputOf(state, measurement),
        workloads: forLanes(state, () => workloadsOf(state, measurement), SMALL_SUITE),
      };
    };
    if (command !== undefined && command !== policy.eval) {
      await run.until(() => state.baseline.measurement !== undefined, left);
      const measurement = await evaluations.request(
        { commit, tree: revision.tree, purpose: "custom", lane, command, change: revision },
        left,
      );
      return {
        ...answer(measurement),
        improves: null,
        advice: "That was not the run's evaluator, so this receipt never opens the gate.",
      };
    }
    const found = await evaluateWork(engine, revision, lane, compare ?? false, left);
    if (!("measurement" in found)) {
      const { cause, text } = found.obstacle;
      run.record({ type: "tree_refused", lane, tree: revision.tree, reason: text });
      throw new Refusal(`Tree ${short(revision.tree)} was not measured: it ${text}${NEXT_STEP[cause] ?? ""}`);
    }
    const { measurement, judged, base, conflicts } = found;
    return { ...answer(measurement), judged, base_score: base, conflicts, ...adviceOn(state, policy, found, lane) };
  };
  const show = (pr: PullRequest): PullStatus => pullStatus(state, pr, planTrain(state).line);

  api.on(routes.evaluate, (input, call) => {
    const lease = input.returns ? loop.leases.get(call.caller.session ?? "") : undefined;
    const ask = (left: AbortSignal): Promise<Evaluated> => asAgentCall(call, () => evaluate(input, { ...call, left }));
    return lease ? lease.remember(JSON.stringify(input), call.left, ask) : ask(call.left);
  });

  api.on(routes.waiting, (_input, { caller }) => waitingLines(state, loop.lives(), caller, run.now()));

  api.on(routes.openPull, async (proposal, { caller }) => {
    await requireCommit(run, proposal.commit);
    return show(await pulls.open(caller.name, proposal));
  });
  api.on(routes.readyPull, async ({ receipt }, { caller, id }) => show(await pulls.ready(caller, id, receipt)));
  api.on(routes.closePull, async (_input, { caller, id }) => pullStatus(state, await pulls.close(caller, id)));
  api.on(routes.awaitPull, async (_input, call) => {
    const pr = findPull(state, call.id);
    await asAgentCall(call, () => run.until(() => pr.state !== "ready" || state.ended !== undefined, call.left));
    return pullDetails(state, pr);
  });

  api.on(routes.checkpoint, ({ text }, call) =>
    asAgentCall(call, async () => {
      const session = state.sessions.get(call.caller.session ?? "");
      if (!session?.lane) throw new Refusal("Only an agent in its turn can save a checkpoint.");
      if (Buffer.byteLength(text) > LIMITS.reply)
        throw new TooLarge("The checkpoint is over the limit of 1 MiB. Put long output in an artifact.");
      if (text.trim() === "")
        throw new Refusal("The checkpoint is empty. Give a report on stdin, as JSON or as plain text.");
      const read = parseReply(
        Checkpoint,
        text.trim().startsWith("{") ? text : JSON.stringify({ summary: text.trim() }),
      );
      if ("error" in read) throw new Refusal(`The checkpoint was not saved: ${read.error}.`);
      run.record({ type: "checkpoint_saved", lane: session.lane, turn: session.turn, report: read.reply });
      // Only an agent that reports its own cost is believed here. pfc meters all others itself.
      if (!backendOf(agentOf(state, session.role)).pricedBy) sessions.spend(session, read.reply.cost_usd ?? 0);
      // The other lanes' ideas are read before any `await`. If two lanes name the same idea, only the later one is then
      // told of the other.
      const ideas = lanesOf(state)
        .filter((lane) => lane.name !== session.lane && isActive(state, lane))
        .map((lane) => ({ lane: lane.name, idea: ideaOf(lane) ?? "" }));
      const others = (
        await Promise.all(ideas.map(async (other) => ({ ...other, files: await changedFiles(run, other.lane) })))
      ).filter(({ idea, files }) => idea || files.length > 0);
      const words = (read.reply.next_step || read.reply.summary).slice(0, 400);
      const { entries } = search(await history(), { words, limit: NEAREST + state.sessions.size });
      const underWay = [...state.sessions.values()].map(({ lane, turn }) => `${lane}-turn-${turn}`);
      return { others, nearest: entries.filter(({ id }) => !underWay.includes(id)).slice(0, NEAREST) };
    }),
  );

  api.on(routes.showWork, async ({ commit, uncommitted }, { caller }) => {
    const conflicts = await conflictsOf(run, await requireCommit(run, commit));
    const session = state.sessions.get(caller.session ?? "");
    if (session) noteWork(session, { commit, uncommitted });
    return { conflict: conflicts.length > 0 ? conflictText(state, caller.name, conflicts) : null };
  });

  api.on(routes.news, (_input, { caller }) => loop.takeNews(caller.session));

  router.post("/artifacts", async (request, response) => {
    const { name: lane } = auth.admit(request, "write");
    const { name, about } = ArtifactWords.parse(request.query);
    requireAtMost(request, LIMITS.artifact, "The artifact");
    const stored = await putArtifact(run.folder, request);
    run.record({ type: "artifact_stored", ...stored, lane, name: oneLine(name), about: about && oneLine(about, 1000) });
    response.json(stored);
  });

  router.post("/objects", async (request, response) => {
    auth.admit(request, "send");
    requireAtMost(request, LIMITS.push, "The pack");
    // --strict also refuses a commit or tree whose parts are missing.
    const { code, stderr } = await run.git.attempt(
      ["unpack-objects", "-q", "--strict", `--max-input-size=${LIMITS.push}`],
      request,
    );
    request.resume();
    if (code !== 0) throw new Refusal(`The server did not take the commit: ${oneLine(stderr, 500)}`);
    response.json({});
  });
}
