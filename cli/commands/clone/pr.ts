import type { Client } from "../../../api/client.ts";
import * as routes from "../../../api/lane-routes.ts";
import { showChecks } from "../../../receipts/checks.ts";
import { findPull } from "../../../run/lookups.ts";
import type { State } from "../../../run/state.ts";
import type { PullDetails, PullStatus } from "../../../run/views/status/status-schema.ts";
import { showScore } from "../../../score/gain.ts";
import { oneLine } from "../../../text/words.ts";
import { cloneClient } from "../../clone-client.ts";
import { type JsonOption, printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { sendHead } from "../../send-commit.ts";
import { originClient } from "../../server-address.ts";
import { placeText, pullTable } from "../../show/status-text.ts";
import { withProgress } from "../../show/waiting.ts";
import { workloadsText } from "../../show/workloads-text.ts";

function pullText(pr: PullDetails): string {
  const { id, state, title, branch, score, hypothesis, reason, reverted, receipt } = pr;
  const lines = [`#${id} ${state}: ${oneLine(title)}`, `Branch: ${branch}`, `Score: ${showScore(score)}`];
  return [
    ...lines,
    hypothesis && `Hypothesis: ${hypothesis}`,
    pr.place !== null && `It is ${placeText(pr)}.`,
    pr.checks.length > 0 && `Checks: ${showChecks(pr.checks)}`,
    reason && `Reason: ${reason}`,
    reverted && `Reverted: ${reverted}`,
    receipt && `Receipt: ${receipt}`,
    pr.output && `Its output ends:\n${pr.output.split("\n").slice(-20).join("\n").replace(/^/gm, "    ")}`,
    pr.workloads && `\n${workloadsText(pr.workloads)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

interface PullOptions extends JsonOption {
  wait?: boolean;
}

async function showPull(options: PullOptions, act: (client: Client) => Promise<PullStatus>): Promise<void> {
  const client = await cloneClient();
  const pr = await act(client);
  printData(
    options,
    options.wait ? await withProgress(client, client.call(routes.awaitPull, {}, pr.id)) : pr,
    pullText,
  );
}

export function prOpen(options: PullOptions & { title: string; hypothesis?: string; draft?: boolean }): Promise<void> {
  const { title, hypothesis, draft = false } = options;
  return showPull(options, async (client) =>
    client.call(routes.openPull, { ...(await sendHead(client)), title, hypothesis, draft }),
  );
}

export function prReady(id: string, options: PullOptions & { receipt?: string }): Promise<void> {
  return showPull(options, (client) => client.call(routes.readyPull, { receipt: options.receipt }, id));
}

/** The live server to ask, or for a run that has ended, its state. */
async function source({ run }: RunOption): Promise<{ client: Client } | { state: State }> {
  const own = run === undefined ? await originClient() : undefined;
  if (own) return { client: own };
  const { reach, readState } = await import("../../reach.ts");
  const { client, folder } = reach({ run });
  return client ? { client } : { state: await readState(folder) };
}

export async function prShow(id: string, options: PullOptions & RunOption): Promise<void> {
  const from = await source(options);
  const pr =
    "state" in from
      ? (await import("../../../run/views/status/status.ts")).pullDetails(from.state, findPull(from.state, id))
      : await withProgress(from.client, from.client.call(options.wait ? routes.awaitPull : routes.showPull, {}, id));
  printData(options, pr, pullText);
}

export function prClose(id: string, options: JsonOption): Promise<void> {
  return showPull(options, (client) => client.call(routes.closePull, {}, id));
}

export async function prList(options: RunOption): Promise<void> {
  const from = await source(options);
  const stored = async (state: State): Promise<PullStatus[]> => {
    const { pullStatus } = await import("../../../run/views/status/status.ts");
    return state.prs.map((pr) => pullStatus(state, pr));
  };
  printData(
    options,
    await ("state" in from ? stored(from.state) : from.client.call(routes.listPulls, {})),
    (prs) => pullTable(prs) || "There are no pull requests yet.",
  );
}
