import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readRange } from "../../platform/files.ts";
import { boundedDiff } from "../../platform/git/trees.ts";
import { missionOf } from "../../run/lookups.ts";
import type { Audit, Lane, State } from "../../run/state.ts";
import { checkedArtifact } from "../../run/store/artifacts.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { bestLosers } from "../../run/views/report/losers.ts";
import { pullStatus } from "../../run/views/status/status.ts";
import { messageOf } from "../../text/errors.ts";
import { showDuration } from "../../text/units.ts";
import { clip } from "../../text/words.ts";

// The evidence stays about the same size however many lanes there are and however long they have run.
const DIFF_BYTES = 300_000;
const ARTIFACTS = 8;
const ARTIFACT_BYTES = 16_000;
const REPORTS = 24;
const ROWS = 40;
const LOSERS = 12;

function laneFacts(state: State, audit: Audit, lane: Lane): object {
  const { name, turns, failures, held, error, report, deliverable } = lane;
  const summary = { lane: name, turns, held, best_score: state.best.get(name)?.score };
  if (!audit.targets.includes(name))
    return {
      ...summary,
      target: false,
      mission: missionOf(state, lane)?.title,
      last_report: report && clip(report.summary, 300),
    };
  const share = Math.max(1, Math.floor(REPORTS / audit.targets.length));
  return {
    ...summary,
    target: true,
    mission: missionOf(state, lane),
    time_since_last_audit: showDuration(state.elapsed - lane.missionSince),
    failures_in_a_row: failures,
    last_error: error,
    last_report: report,
    earlier_reports: state.notes
      .filter(({ from }) => from === name)
      .slice(-share - 1, -1)
      .map(({ turn, status, summary: said }) => ({ turn, status, summary: clip(said, 1000) })),
    deliverable,
  };
}

/** Gathers an audit's evidence, and keeps a copy in the run folder. */
export async function gatherEvidence({ state, git, folder }: Runtime, audit: Audit): Promise<Record<string, string>> {
  const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
  const lanes = [...state.lanes.values()];
  const targets = lanes.filter(({ name }) => audit.targets.includes(name));
  const dir = folder.packet(audit.id, audit.revision);
  const files: Record<string, string> = {
    "lanes.json": json(lanes.map((lane) => laneFacts(state, audit, lane))),
    "receipts.json": json(
      state.measurements.slice(-ROWS).map(({ receipt, lane, commit, score, verdict, failure }) => ({
        receipt,
        lane,
        commit,
        score,
        verdict: verdict?.reason,
        failure: failure && clip(failure.detail, 500),
      })),
    ),
    "pull-requests.json": json(
      state.prs.slice(-ROWS).map((pr) => ({
        ...pullStatus(state, pr),
        hypothesis: clip(pr.hypothesis, 500),
        reason: pr.reason && clip(pr.reason, 500),
      })),
    ),
    "integrations.json": json(
      state.integrations.slice(-ROWS).map(({ deliverable: { id, title }, priority, state: stage, reason }) => ({
        id,
        title,
        priority,
        state: stage,
        reason: reason && clip(reason, 500),
      })),
    ),
    "losers.json": json(bestLosers(state, LOSERS)),
    "external.json": json(state.evidence),
  };
  for (const { name, saved } of targets) {
    files[`${name}.diff`] = saved
      ? await boundedDiff(git, `${state.main.commit}...${saved.commit}`, Math.floor(DIFF_BYTES / targets.length))
      : "";
  }
  for (const id of targets.flatMap(({ deliverable }) => deliverable?.artifacts ?? []).slice(0, ARTIFACTS)) {
    files[`artifact-${id}.txt`] = await checkedArtifact(folder, id).then(
      (path) => readRange(path, 0, ARTIFACT_BYTES).toString(),
      messageOf,
    );
  }
  await mkdir(dir, { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(join(dir, name), content);
  return files;
}
