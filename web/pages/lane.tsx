import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { PAGE } from "../../api/page-size.ts";
import type { LaneView, View } from "../../api/view-routes.ts";
import { Controls, Release } from "../controls.tsx";
import { useKept } from "../kept.ts";
import { LiveCurves } from "../live-curves.tsx";
import { Log } from "../log.tsx";
import { Card, Empty, Facts, Loaded, Missing, Pager, Tag } from "../parts.tsx";
import { useData } from "../server.ts";

function Turn({
  lane,
  turn: { session, turn, role, outcome, error, report },
}: {
  lane: string;
  turn: LaneView["turns"][number];
}): JSX.Element {
  return (
    <article class="entry">
      <div class="bar">
        <h3>
          Turn {turn}, actor {role.at(-1)}
        </h3>
        <Tag state={report?.status ?? outcome} />
        <a class="push" href={`#/lanes/${lane}/${session}`}>
          Transcript
        </a>
      </div>
      <p class="prose">{report?.summary ?? error}</p>
      <Facts
        rows={[
          ["Changes", report?.changes?.join("\n")],
          ["Evidence", report?.evidence?.join("\n")],
          ["Risks", report?.risks?.join("\n")],
          ["Next step", report?.next_step],
          ["Deliverable", report?.deliverable?.title],
        ]}
      />
    </article>
  );
}

export function LanePage({ view, name, session }: { view: View; name: string; session?: string }): JSX.Element {
  const lane = view.status.lanes.find((one) => one.name === name);
  const [from, setFrom] = useKept("from", 0);
  // The transcript that the page opened with stays, although its turn ends. Only a hold or a release replaces it.
  const first = useRef<string | undefined>(undefined);
  const wasHeld = useRef(false);
  const loaded = useData<LaneView>(
    lane && `/view/lanes/${name}?from=${from}`,
    `${lane?.session} ${lane?.turns} ${lane?.mission} ${lane?.state}`,
  );
  if (!lane) return <Missing what={`lane ${name}`} />;
  if (!loaded.data)
    return (
      <>
        <h1 tabIndex={-1}>{name}</h1>
        <Loaded from={loaded}>{() => null}</Loaded>
      </>
    );
  const { mission, turns, older } = loaded.data;
  const newest = lane.session ?? turns[0]?.session;
  const held = lane.state === "held";
  if (from === 0 && (held || wasHeld.current)) first.current = newest;
  wasHeld.current = held || (wasHeld.current && !lane.session);
  first.current ??= newest;
  const shown = session ?? first.current;
  const live = shown === lane.session && lane.state === "working";
  return (
    <>
      <h1 tabIndex={-1}>
        {name} <Tag state={lane.state} />
      </h1>
      <Release view={view} lane={name} held={held} />
      <p class={`prose ${held ? "bad" : "faint"}`}>{lane.activity}</p>
      <Loaded from={loaded}>{() => null}</Loaded>{" "}
      <Card title="Mission">
        {mission ? (
          <Facts
            rows={[
              ["Title", mission.title],
              ["Now on", lane.state === "working" && lane.idea],
              ["Objective", mission.objective],
              ["Success", mission.success_criteria.join("\n")],
            ]}
          />
        ) : (
          <Empty>The orchestrator has not planned yet.</Empty>
        )}
      </Card>
      <Controls view={view} lane={name} />
      <LiveCurves view={view} of={`lanes/${name}`} title="Curves of its latest evaluation" />
      <Card
        title={live ? "Live transcript" : "Transcript"}
        aside={
          <>
            {lane.session && lane.session !== shown && (
              <a href={`#/lanes/${name}/${lane.session}`}>The turn under way</a>
            )}
            <span class="faint">{shown}</span>
          </>
        }
      >
        {shown ? <Log key={shown} job={shown} live={live} /> : <Empty>No turn has started.</Empty>}
      </Card>
      <Card title="Reports">
        {turns.length > 0 ? (
          turns.map((turn) => <Turn key={turn.session} lane={name} turn={turn} />)
        ) : (
          <Empty>No turn has ended.</Empty>
        )}{" "}
        <Pager from={from} size={PAGE} total={from + turns.length + older} onMove={setFrom} />
      </Card>
    </>
  );
}
