import type { JSX } from "preact";
import { PAGE } from "../../api/page-size.ts";
import type { PullList, PullView, View } from "../../api/view-routes.ts";
import type { PullStatus } from "../../run/views/status/status-schema.ts";
import { showScore } from "../../score/gain.ts";
import { useKept } from "../kept.ts";
import { LiveCurves } from "../live-curves.tsx";
import { Card, Checks, Empty, Facts, Loaded, Pager, Select, Tag } from "../parts.tsx";
import { useData } from "../server.ts";
import { Measured } from "./measurement.tsx";

const STATES = [
  ["", "Any state"],
  ..."merged reverted undecided tied refused ready draft replaced closed".split(" ").map((word) => [word]),
];
const ORDERS = [
  ["latest", "Latest first"],
  ["gain", "Largest gain first"],
];

export function PullTable({ prs }: { prs: PullStatus[] }): JSX.Element {
  return (
    <table>
      <thead>
        <tr>
          <th>Pull request</th>
          <th class="wide">Lane</th>
          <th>State</th>
          <th>Score</th>
        </tr>
      </thead>
      <tbody>
        {prs.map(({ id, title, lane, outcome, cause, score, gain_text }) => (
          <tr key={id}>
            <td>
              <a href={`#/prs/${id}`}>
                #{id} {title}
              </a>
            </td>
            <td class="wide tight">{lane}</td>
            <td>
              <Tag state={outcome} />
              <div class="faint tight">{outcome === "refused" && cause}</div>
            </td>
            <td class="tight">
              {score === null ? "" : showScore(score)}
              <div class="faint">{gain_text}</div>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function PullsPage({ view }: { view: View }): JSX.Element {
  const [query, setQuery] = useKept("query", { outcome: "", lane: "", sort: "latest", from: "0" });
  const list = useData<PullList>(`/view/pulls?${new URLSearchParams(query)}`, view.seq);
  const ask = (change: object): void => setQuery({ ...query, from: "0", ...change });
  const choices = [
    <Select key="sort" label="Order" value={query.sort} options={ORDERS} onPick={(sort) => ask({ sort })} />,
    <Select key="state" label="State" value={query.outcome} options={STATES} onPick={(outcome) => ask({ outcome })} />,
    <Select
      key="lane"
      label="Lane"
      value={query.lane}
      options={[["", "Any lane"], ...view.lanes.map((lane) => [lane])]}
      onPick={(lane) => ask({ lane })}
    />,
  ];
  return (
    <>
      <h1 tabIndex={-1}>Pull requests</h1>
      <Card title="Submitted" aside={choices}>
        <Loaded from={list}>
          {({ prs, total }) => (
            <>
              {total > 0 ? <PullTable prs={prs} /> : <Empty>There are none.</Empty>}
              <Pager from={Number(query.from)} size={PAGE} total={total} onMove={(from) => ask({ from: `${from}` })} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

export function PullPageView({ view, id }: { view: View; id: string }): JSX.Element {
  const listed = view.status.prs.find((pr) => `${pr.id}` === id);
  const shown = useData<PullView>(
    `/view/prs/${encodeURIComponent(id)}`,
    JSON.stringify([listed ?? view.seq, view.status.main]),
  );
  const pr = shown.data?.pr;
  const pending =
    pr?.state === "ready"
      ? `It waits for ${pr.waits_for ?? "the run to go on"}.`
      : "It is a draft, and has not been submitted.";
  return (
    <>
      <h1 tabIndex={-1}>
        #{id} {pr?.title} {pr && <Tag state={pr.outcome} />}
      </h1>
      <Loaded from={shown}>
        {({ pr: { branch, hypothesis, reason, state, outcome, checks }, cautions, ...measured }) => (
          <>
            <Card title="Decision">
              <Facts
                rows={[
                  ["Branch", branch],
                  ["Hypothesis", hypothesis || "None was given."],
                  [reason ? `Why ${state === "refused" ? outcome : state}` : "Now", reason ?? pending],
                  ["Checks", checks.length > 0 && <Checks key="checks" checks={checks} />],
                  ["Mind", cautions.join("\n")],
                ]}
              />
            </Card>
            <LiveCurves view={view} of={`prs/${encodeURIComponent(id)}`} />
            <Measured {...measured} />
          </>
        )}
      </Loaded>
    </>
  );
}
