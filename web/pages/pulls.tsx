import type { JSX } from "preact";
import type { PullPage, PullView, View } from "../../api/view-routes.ts";
import { showScore } from "../../score/gain.ts";
import { Card, Diff, Empty, Facts, Log, PullTable, Tag, Text } from "../parts.tsx";
import { useData } from "../server.ts";

export function PullsPage({ view, before }: { view: View; before?: string }): JSX.Element {
  const older = useData<PullPage>(before && `/view/prs?before=${Number(before)}`, view.seq);
  const prs = before ? older.data : view.status.prs;
  const first = prs?.[0]?.id ?? 1;
  return (
    <>
      <h1 tabIndex={-1}>Pull requests</h1>
      <Card title="Latest first" aside={first > 1 && <a href={`#/prs/before/${first}`}>Older</a>}>
        {prs ? <PullTable prs={prs} /> : <Empty>{older.problem ?? "Loading…"}</Empty>}
      </Card>
    </>
  );
}

function Receipt({ receipt }: { receipt: NonNullable<PullView["receipt"]> }): JSX.Element {
  const { id, tree, score, samples, main, verdict, failed, command, worker, sandbox, at } = receipt;
  return (
    <>
      <Facts
        rows={[
          ["Id", id],
          ["Tree", tree],
          ["Command", command],
          ["Score", failed ? `none: it failed at the ${failed} stage` : showScore(score)],
          ["Samples", samples.map(showScore).join(", ")],
          ["Against", main && `main ${main.commit.slice(0, 7)}, at ${showScore(main.score)}`],
          ["95% interval", verdict?.interval?.map((end) => end.toPrecision(3)).join(" to ")],
          [
            "Measured",
            `${new Date(at).toLocaleString()} on ${worker}, ${sandbox === "none" ? "with no sandbox" : "in the sandbox"}`,
          ],
        ]}
      />
      <details>
        <summary>All that was signed</summary>
        <Text>{JSON.stringify(receipt, null, 2)}</Text>
      </details>
    </>
  );
}

export function PullPageView({ view, id }: { view: View; id: string }): JSX.Element {
  const listed = view.status.prs.find((pr) => `${pr.id}` === id);
  const { data, problem } = useData<PullView>(`/view/prs/${encodeURIComponent(id)}`, JSON.stringify(listed));
  if (!data) return <Empty>{problem ?? "Loading…"}</Empty>;
  const { pr, diff, receipt } = data;
  const pending =
    pr.state === "ready" ? "It is waiting to be measured against main." : "It is a draft, and has not been submitted.";
  return (
    <>
      <h1 tabIndex={-1}>
        #{pr.id} {pr.title} <Tag state={pr.state} />
      </h1>
      <Card title="Decision">
        <Facts
          rows={[
            ["Branch", pr.branch],
            ["Hypothesis", pr.hypothesis || "None was given."],
            [pr.reason ? `Why ${pr.state}` : "Now", pr.reason ?? pending],
            ["Reverted", pr.reverted ?? undefined],
          ]}
        />
      </Card>
      <Card title="Diff">
        <Diff diff={diff} />
      </Card>
      <Card title="Receipt">
        {receipt ? <Receipt receipt={receipt} /> : <Empty>This tree has not been measured.</Empty>}
      </Card>
      {receipt && (
        <Card title="Evaluator log">
          <Log job={`evaluation.${receipt.evaluation}`} live={false} />
        </Card>
      )}
    </>
  );
}
