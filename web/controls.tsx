import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import { useAction } from "./actions.ts";
import { Card, Select } from "./parts.tsx";

const LIFETIMES = [
  ["standing", "As a standing rule"],
  ["once", "For one turn"],
];

/** What the owner can do to one lane, or with none named, to the whole run. */
export function Controls({ view: { status, can_act }, lane }: { view: View; lane?: string }): JSX.Element | null {
  const { said, rule, act, forget } = useAction();
  const [text, setText] = useState("");
  const [lifetime, setLifetime] = useState("standing");
  // An answer goes once it is no longer true: with the server that gave it, or with its rule.
  useEffect(forget, [can_act]);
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
        {status.lanes.some(({ name, state }) => name === lane && state === "held") && (
          <button type="button" onClick={(event) => act(event, `/lanes/${lane}/release`)}>
            Release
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

export function Rules({ view: { status, can_edit } }: { view: View }): JSX.Element | null {
  const { said, act } = useAction();
  if (status.rules.length === 0 && !said) return null;
  return (
    <Card title="Standing rules">
      {status.rules.map(({ id, lane, text }) => (
        <div key={id} class="entry bar">
          <span class="prose grow">
            <span class="faint">{`${id}, for ${lane ?? "every lane"}: `}</span>
            {text}
          </span>
          {can_edit && (
            <button type="button" aria-label={`Drop rule ${id}`} onClick={(event) => act(event, `/rules/${id}/drop`)}>
              Drop
            </button>
          )}
        </div>
      ))}
      <output class="faint">{said}</output>
    </Card>
  );
}
