import type { JSX } from "preact";
import type { View } from "../api/view-routes.ts";
import { showDuration } from "../text/units.ts";
import { Card, Empty } from "./parts.tsx";

const PURPOSES: Record<string, string> = {
  baseline: "the baseline",
  calibration: "the baseline again",
  lane: "a lane's commit",
  merge: "a car of the train",
  score: "a lane's files",
  adoption: "your change",
  custom: "a lane's own command",
  probe: "main, to see that it works",
  idle: "an undecided pull request",
  compare: "a lane's comparison",
  confirmation: "main against the baseline",
  holdout: "a holdout",
};

/** Who waits to land, and what the evaluator is busy with. */
export function Train({ view: { status, train, slots } }: { view: View }): JSX.Element | null {
  if (!status.goal || status.url === null || status.state === "ended") return null;
  return (
    <div class="halves">
      {status.gated && (
        <Card title="Merge train">
          {train.length === 0 && <Empty>No pull request is waiting.</Empty>}
          <ol>
            {train.map(({ id, title, lane, waits_for }) => (
              <li key={id}>
                <a href={`#/prs/${id}`}>
                  #{id} {title}
                </a>
                <div class="faint">{`From ${lane}. It waits for ${waits_for}.`}</div>
              </li>
            ))}
          </ol>
        </Card>
      )}
      <Card title="Evaluator">
        <p>{`${slots.running.length} of ${slots.count} slots busy, and ${slots.waiting} waiting`}</p>
        <ul>
          {slots.running.map(({ id, purpose, lane, ms }) => (
            <li key={id}>
              <a href={`#/logs/evaluation.${id}`}>Measuring {PURPOSES[purpose]}</a>{" "}
              <span class="faint">{`${lane ? `for ${lane}, ` : ""}${showDuration(ms)} so far`}</span>
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
