import type { JSX } from "preact";
import type { View } from "../api/view-routes.ts";
import { Card, Empty } from "./parts.tsx";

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
          {status.evaluations.map(({ id, lane, text }) => (
            <li key={id}>
              <a href={`#/logs/evaluation.${id}`}>Evaluation {id}</a>{" "}
              <span class="faint">{`${lane ? `for ${lane}, ` : ""}${text}`}</span>
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
