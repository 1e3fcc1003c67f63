import type { JSX } from "preact";
import type { AuditRow, Evidence, View } from "../../api/view-routes.ts";
import { missionGiven } from "../../run/team/mission-given.ts";
import { useAction } from "../actions.ts";
import { DiffText } from "../diff.tsx";
import { Card, Empty, Facts, Fold, Loaded, Tag, Text } from "../parts.tsx";
import { useData } from "../server.ts";

function Verdicts({
  audit: { targets, triggers, reasons, verdicts, reason: given, sessions },
}: {
  audit: AuditRow;
}): JSX.Element {
  const rows = verdicts.map((verdict): [string, JSX.Element] => {
    const mission = missionGiven(verdict);
    return [
      verdict.lane,
      <span key={verdict.lane}>
        <Tag state={verdict.verdict} /> {verdict.reason}
        {mission && `\nNew mission: ${mission.title}`}
      </span>,
    ];
  });
  return (
    <Facts
      rows={[
        ["Targets", targets.join(", ")],
        ["Triggers", triggers.join(", ")],
        ["Because", reasons.join("\n")],
        ["Abandoned", given],
        [
          "Sessions",
          sessions.length > 0 &&
            sessions.map(({ session, error }) => (
              <div key={session}>
                <a href={`#/logs/${session}`}>Transcript of {session}</a>
                {error && `: ${error}`}
              </div>
            )),
        ],
        ...rows,
      ]}
    />
  );
}

export function AuditsPage({ view: { audits, integrations, can_act } }: { view: View }): JSX.Element {
  const { said, act } = useAction();
  return (
    <>
      <h1 tabIndex={-1}>Audits</h1>
      {can_act && (
        <div class="bar">
          <button type="button" onClick={(event) => act(event, "/review", { lanes: [] })}>
            Ask for an audit of every lane
          </button>
          <output class="faint">{said}</output>
        </div>
      )}
      <Card title="Integration queue">
        {integrations.length === 0 && <Empty>No deliverable has been accepted for lane 1.</Empty>}
        {integrations.map(({ deliverable: { id, title, integration_notes }, priority, state, reason }) => (
          <article key={id} class="entry">
            <h3>
              {title} <Tag state={state} />
            </h3>
            <Facts
              rows={[
                ["Deliverable", id],
                ["Priority", priority],
                ["Notes", integration_notes],
                ["Outcome", reason],
              ]}
            />
          </article>
        ))}
      </Card>
      <Card title="Latest first">
        {audits.length === 0 && <Empty>Nothing has called for an audit yet.</Empty>}
        {audits.map((audit) => (
          <article key={audit.id} class="entry">
            <h3>
              <a href={`#/audits/${audit.id}`}>{audit.id}</a> <Tag state={audit.state} />
            </h3>
            <Verdicts audit={audit} />
          </article>
        ))}
      </Card>
    </>
  );
}

export function AuditPage({ view, id }: { view: View; id: string }): JSX.Element {
  const audit = view.audits.find((one) => one.id === id);
  const evidence = useData<Evidence>(`/view/audits/${encodeURIComponent(id)}`, audit?.state === "open" && view.seq);

  return (
    <>
      <h1 tabIndex={-1}>
        {id} {audit && <Tag state={audit.state} />}
      </h1>
      {audit && (
        <Card title={`Revision ${audit.revision}`}>
          <Verdicts audit={audit} />
        </Card>
      )}
      <Card title="Evidence">
        <Loaded from={evidence}>
          {(files) =>
            Object.keys(files).length === 0 ? (
              <Empty>It is gathered when the coordinator starts.</Empty>
            ) : (
              Object.entries(files).map(([name, content]) => (
                <Fold key={name} summary={name} open={name === "lanes.json"}>
                  {() => (name.endsWith(".diff") ? <DiffText text={content} /> : <Text>{content}</Text>)}
                </Fold>
              ))
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
