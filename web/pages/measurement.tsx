import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { MeasurementView, PullView, View } from "../../api/view-routes.ts";
import { showScore } from "../../score/gain.ts";
import { PairsPicture } from "../charts/pairs.tsx";
import { WorkloadsCard } from "../charts/workloads.tsx";
import { LoadedDiff } from "../diff.tsx";
import { Log } from "../log.tsx";
import { OutputsCard } from "../outputs.tsx";
import { Card, Empty, Facts, Fold, Loaded, Text } from "../parts.tsx";
import { useData } from "../server.ts";

function Receipt({ receipt }: { receipt: NonNullable<PullView["receipt"]> }): JSX.Element {
  const { id, tree, score, samples, main, verdict, failed, command, worker, sandbox, at, metrics = {} } = receipt;
  return (
    <>
      <Facts
        rows={[
          ["Id", id],
          ["Tree", tree],
          ["Command", command],
          ["Score", failed ? `none: it failed at the ${failed} stage` : showScore(score)],
          ["Samples", samples.length <= 10 ? samples.map(showScore).join(", ") : `${samples.length} runs`],
          [
            "Metrics",
            Object.entries(metrics)
              .map(([name, value]) => `${name}: ${showScore(value)}`)
              .join("\n"),
          ],
          ["Against", main && `main ${main.commit.slice(0, 7)}, at ${showScore(main.score)}`],
          ["95% interval", verdict?.interval?.map((end) => end.toPrecision(3)).join(" to ")],
          [
            "Measured",
            `${new Date(at).toLocaleString()} on ${receipt.place ?? worker}, ${{ none: "with no sandbox", bwrap: "in the sandbox", container: `in ${receipt.image}` }[sandbox]}`,
          ],
        ]}
      />
      <Fold summary="All that was signed">{() => <Text>{JSON.stringify(receipt, null, 2)}</Text>}</Fold>
    </>
  );
}

/** What a pull request's page and a measurement's have in common. */
export function Measured({
  receipt,
  pairs,
  range,
  workloads,
}: Pick<PullView, "receipt" | "pairs" | "range" | "workloads">): JSX.Element {
  return (
    <>
      {pairs && (
        <Card title="The comparison">
          <PairsPicture pairs={pairs} />
        </Card>
      )}
      <WorkloadsCard workloads={workloads} />
      {receipt && <OutputsCard receipt={receipt.id} />}
      <Card title="Diff">
        <LoadedDiff range={range} />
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

/** With `orPull`, a measurement that belongs to a pull request shows that pull request's page instead. */
export function MeasurementPage({ seq, orPull }: { seq: string; orPull: boolean }): JSX.Element {
  const loaded = useData<MeasurementView>(`/view/measurements/${Number(seq)}`);
  const pull = orPull && loaded.data?.pr;
  useEffect(() => void (pull && location.replace(`#/prs/${pull}`)), [pull]);
  return (
    <>
      <h1 tabIndex={-1}>A measurement</h1>
      <Loaded from={loaded}>
        {({ title, pr, failure, ...measured }) => (
          <>
            <Facts
              rows={[
                ["Of", title],
                ["Lane", measured.receipt?.lane],
                [
                  "Pull request",
                  pr && (
                    <a key="pr" href={`#/prs/${pr}`}>
                      #{pr}
                    </a>
                  ),
                ],
                ["Failure", failure],
              ]}
            />
            <Measured {...measured} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** The transcript of a session, or the output of an evaluation. */
export function LogPage({ view: { status }, job }: { view: View; job: string }): JSX.Element {
  return (
    <>
      <h1 tabIndex={-1}>{job}</h1>
      <Card title="Log">
        <Log key={job} job={job} live={status.workers.some(({ running }) => running.includes(job))} />
      </Card>
    </>
  );
}
