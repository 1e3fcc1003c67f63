import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Client } from "../../../api/client.ts";
import { status as statusRoute } from "../../../api/owner-routes.ts";
import type { RunEvent } from "../../../run/events.ts";
import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { liveStatusOf } from "../../../run/views/live-status.ts";
import { statusOf } from "../../../run/views/status.ts";
import type { Status } from "../../../run/views/status-schema.ts";
import { showScore } from "../../../score/gain.ts";
import { showCost } from "../../../text/units.ts";
import { oneLine, table } from "../../../text/words.ts";
import { type JsonOption, jsonText, print, printData } from "../../output.ts";
import { liveClient, type RunOption, readState, remoteClient } from "../../reach.ts";
import { statusText } from "../../show/status-text.ts";

async function statusAt(folder: RunFolder): Promise<Status> {
  // The server may end between the check of its lock and the call.
  const live = await liveClient(folder)
    ?.call(statusRoute, {})
    .catch(() => undefined);
  if (live) return live;
  const state = await readState(folder);
  return statusOf(state, liveStatusOf(folder, state));
}

export async function statusFor(options: RunOption): Promise<Status> {
  return (await remoteClient(options))?.call(statusRoute, {}) ?? statusAt(findRun(options.run));
}

export async function status(options: RunOption): Promise<void> {
  printData(options, await statusFor(options), statusText);
}

export async function runs(options: JsonOption & { all?: boolean }): Promise<void> {
  const cards = options.all ? allRuns() : runsAround(process.cwd());
  const rows = await Promise.all(
    cards.map(async (card) => {
      const { run_id, flow, state, task, baseline, rescored, best, cost_usd, cost_unknown, dir } = await statusAt(
        folderOf(card),
      );
      return {
        run_id,
        flow,
        state,
        created: card.created,
        workspace: card.workspace,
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
      row.flow,
      row.state,
      row.rescored === null ? showScore(row.baseline) : `${showScore(row.rescored)} (new evaluator)`,
      showScore(row.best),
      showCost(row.cost_usd, row.cost_unknown.length > 0),
      oneLine(options.all ? row.workspace : row.task, 60),
    ]);
    return rows.length > 0
      ? table([["Run", "Flow", "State", "Baseline", "Best", "Cost", options.all ? "Workspace" : "Task"], ...lines])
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
  // When the server has gone, the journal has whatever it did not send.
  await showSent(liveClient(folder)).catch(() => {});
  for (const event of journal.read(last)) await show(event);
}
