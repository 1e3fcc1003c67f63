import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import type { Client } from "../../../api/client.ts";
import { status as statusRoute } from "../../../api/owner-routes.ts";
import { isLocked } from "../../../platform/lock.ts";
import type { RunEvent } from "../../../run/events.ts";
import { hasFailed } from "../../../run/lookups.ts";
import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { comparedScores } from "../../../run/views/figures/overall-gain.ts";
import { liveStatusOf } from "../../../run/views/status/live-status.ts";
import { statusOf } from "../../../run/views/status/status.ts";
import type { Status } from "../../../run/views/status/status-schema.ts";
import { Refusal } from "../../../text/errors.ts";
import { showCost, showDuration } from "../../../text/units.ts";
import { oneLine, table } from "../../../text/words.ts";
import { type JsonOption, jsonText, print, printData } from "../../output.ts";
import { liveClient, type RunOption, readState, remoteClient } from "../../reach.ts";
import { statusText } from "../../show/status-text.ts";

/** A server that is stopped, as by Ctrl-Z, accepts a connection and never answers. */
const ANSWER_MS = 4000;

async function statusAt(folder: RunFolder): Promise<Status> {
  const [client, limit] = [liveClient(folder), AbortSignal.timeout(ANSWER_MS)];
  // The server may end between the check of its lock and the call.
  const live = await client?.call(statusRoute, {}, "", limit).catch(() => undefined);
  if (live) return live;
  const state = await readState(folder);
  const stored = liveStatusOf(folder, state);
  if (!client || !limit.aborted || state.ended) return statusOf(state, stored);
  const silent =
    "The server does not answer, so this is from its journal. If it was stopped, as by Ctrl-Z, continue it.";
  return statusOf(state, { ...stored, state: "running", warnings: [silent, ...stored.warnings] });
}

export async function statusFor(options: RunOption): Promise<Status> {
  const remote = await remoteClient(options);
  return remote?.call(statusRoute, {}, "", AbortSignal.timeout(2 * ANSWER_MS)) ?? statusAt(findRun(options.run));
}

export async function status(options: RunOption): Promise<void> {
  printData(options, await statusFor(options), statusText);
}

export async function wait(options: RunOption): Promise<void> {
  const folder = findRun(options.run);
  while (isLocked(folder.lock)) await delay(250);
  // A run whose baseline could not be measured leaves nothing behind.
  if (!existsSync(folder.infoFile))
    throw new Refusal(`Run ${folder.id} ended with an error before it had measured anything.`);
  const state = await readState(folder);
  printData(options, statusOf(state, liveStatusOf(folder, state)), statusText);
  if (!state.ended || hasFailed(state)) process.exitCode = 1;
}

export async function runs(options: JsonOption & { all?: boolean }): Promise<void> {
  const infos = options.all ? allRuns() : runsAround(process.cwd());
  const rows = await Promise.all(
    infos.map(async (info) => {
      const found = await statusAt(folderOf(info));
      const { run_id, label, flow, state, task, baseline, rescored, best, gain_text, cost_usd, cost_unknown, dir } =
        found;
      return {
        run_id,
        label,
        agents: found.cast,
        gain_text,
        result: found.result,
        elapsed_ms: found.elapsed_ms,
        message: found.message,
        flow,
        state,
        created: info.created,
        workspace: info.workspace,
        dir,
        task,
        baseline: baseline.score,
        rescored: rescored?.score ?? null,
        best,
        cost_usd,
        cost_unknown,
      };
    }),
  );
  printData(options, rows, () => {
    const lines = rows.map((row) => [
      row.run_id,
      oneLine(row.label ?? "", 30),
      row.flow,
      oneLine(row.agents.join(", "), 40),
      row.state,
      ...comparedScores(row.result),
      `${row.result?.brief ?? ""}${row.rescored === null ? "" : " (new evaluator)"}`,
      showCost(row.cost_usd, row.cost_unknown.length > 0),
      showDuration(row.elapsed_ms),
      oneLine(row.message?.split("\n")[0] ?? "", 50),
      oneLine(options.all ? row.workspace : row.task, 60),
    ]);
    return rows.length > 0
      ? table([
          [
            "Run",
            "Label",
            "Flow",
            "Agents",
            "State",
            "Baseline",
            "Best",
            "Gain",
            "Cost",
            "Time",
            "Why it ended",
            options.all ? "Workspace" : "Task",
          ],
          ...lines,
        ])
      : "There are no runs here yet. Start one with pfc run, or see: pfc runs --all";
  });
}

export async function log(options: RunOption & { follow?: boolean }): Promise<void> {
  const [{ RunEvent: Event }, { Journal }, { eventLine }] = await Promise.all([
    import("../../../run/events.ts"),
    import("../../../run/store/journal.ts"),
    import("../../show/progress.ts"),
  ]);
  let last = 0;
  const show = async (event: RunEvent): Promise<void> => {
    const line = options.json ? jsonText(event) : eventLine(event);
    last = event.seq;
    if (line) print(line);
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  };
  const showSent = async (client: Client | undefined): Promise<void> => {
    const stream = await client?.send("get", `/events?after=${last}&follow=${options.follow ?? false}`);
    for await (const line of stream ? createInterface({ input: stream }) : []) {
      if (line.startsWith("data: ")) await show(Event.parse(JSON.parse(line.slice("data: ".length))));
    }
  };

  const remote = await remoteClient(options);
  if (remote)
    return showSent(remote).catch((error: unknown) => (last > 0 && options.follow ? undefined : Promise.reject(error)));
  const folder = findRun(options.run);
  const journal = new Journal(folder.journal);
  for (const event of journal.read()) await show(event);
  if (!options.follow) return;
  // If the server ends before it has sent every event, the rest are read from the journal below.
  await showSent(liveClient(folder)).catch(() => {});
  for (const event of journal.read(last)) await show(event);
}
