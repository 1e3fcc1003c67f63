import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import { useAction } from "./actions.ts";
import { Card, Select } from "./parts.tsx";

const LIFETIMES = [
  ["standing", "As a standing rule"],
  ["once", "For one turn"],
];

/** What the owner can do to one lane, or with none named, to the whole run. */
export function Controls({ view: { status, can_act }, lane }: { view: View; lane?: string }): JSX.Element | null {
  const { said, rule, act } = useAction();
  const [text, setText] = useState("");
  const [lifetime, setLifetime] = useState("standing");
  // An answer goes with the rule that it is about.
  const outdated = typeof rule === "number" && !status.rules.some(({ id }) => id === rule);
  if (!can_act) return null;
  const now = status.state === "stopping";
  const question = now
    ? "Close the turns under way now? Their files are kept."
    : "End the run once the turns under way have finished?";
  const steer = async (event: Event): Promise<void> => {
    if (await act(event, "/steer", { lane, text, once: lifetime === "once" })) setText("");
  };
  return (
    <Card title={lane ? `Steer ${lane}` : "Control"}>
      <form class="bar" onSubmit={steer}>
        {status.lanes.length > 0 && (
          <>
            <input
              aria-label={`Note for ${lane ?? "every lane"}`}
              placeholder={`Note for ${lane ?? "every lane"}`}
              required
              maxLength={4000}
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <Select label="How long the note holds" value={lifetime} options={LIFETIMES} onPick={setLifetime} />
            <button type="submit">Send note</button>
          </>
        )}
        {status.audited && (
          <button type="button" onClick={(event) => act(event, "/review", { lanes: lane ? [lane] : [] })}>
            Ask for an audit
          </button>
        )}
        {!lane && (
          <button type="button" class="bad" onClick={(event) => confirm(question) && act(event, "/stop", { now })}>
            {now ? "Stop now" : "Stop the run"}
          </button>
        )}
      </form>
      <output class="faint">{outdated ? "" : said}</output>
    </Card>
  );
}

export function Release({ view: { can_act }, lane, held }: { view: View; lane: string; held: boolean }): JSX.Element {
  const { said, act } = useAction();
  return (
    <div class="bar">
      {can_act && held && (
        <button type="button" onClick={(event) => act(event, `/lanes/${lane}/release`)}>
          Release
        </button>
      )}
      <output class="faint">{said}</output>
    </div>
  );
}

export function Rules({ view: { status, can_edit } }: { view: View }): JSX.Element | null {
  const { said, act } = useAction();
  // A dropped rule keeps its row. Otherwise the next rule's button would move under a second click.
  const seen = useRef(new Map<number, View["status"]["rules"][number]>()).current;
  for (const rule of status.rules) seen.set(rule.id, rule);
  if (seen.size === 0) return null;
  return (
    <Card title="Standing rules">
      {[...seen.values()].map(({ id, lane, text }) => {
        const dropped = !status.rules.some((rule) => rule.id === id);
        return (
          <div key={id} class="entry bar">
            <span class={`prose grow ${dropped ? "dropped" : ""}`}>
              <span class="faint">{`${id}, for ${lane ?? "every lane"}: `}</span>
              {text}
            </span>
            {can_edit && (
              <button
                type="button"
                disabled={dropped}
                aria-label={`Drop rule ${id}`}
                onClick={(event) => act(event, `/rules/${id}/drop`)}
              >
                Drop
              </button>
            )}
          </div>
        );
      })}
      <output class="faint">{said}</output>
    </Card>
  );
}
