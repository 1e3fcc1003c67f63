import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import { Card, useAction } from "./parts.tsx";

/** What the owner can do to one lane, or with none named, to the whole run. */
export function Controls({ view: { status, can_act }, lane }: { view: View; lane?: string }): JSX.Element | null {
  const [said, act] = useAction();
  const [text, setText] = useState("");
  if (!can_act) return null;
  const now = status.state === "stopping";
  const question = now
    ? "Close the turns under way now? Their files are kept."
    : "End the run once the turns under way have finished?";
  const steer = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (await act("/steer", { lane, text })) setText("");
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
            <button type="submit">Send note</button>
          </>
        )}
        {status.audited && (
          <button type="button" onClick={() => act("/review", { lanes: lane ? [lane] : [] })}>
            Ask for a review
          </button>
        )}
        {status.lanes.some(({ name, state }) => name === lane && state === "held") && (
          <button type="button" onClick={() => act(`/lanes/${lane}/release`)}>
            Release
          </button>
        )}
        {!lane && (
          <button type="button" class="bad" onClick={() => confirm(question) && act("/stop", { now })}>
            {now ? "Stop now" : "Stop the run"}
          </button>
        )}
      </form>
      <output class="faint">{said}</output>
    </Card>
  );
}
