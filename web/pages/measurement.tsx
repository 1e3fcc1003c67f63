import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { MeasurementView, PullView, View } from "../../api/view-routes.ts";
import { showInterval, showScore } from "../../score/gain.ts";
import { CurvesCard } from "../charts/curves.tsx";
import { PairsPicture } from "../charts/pairs.tsx";
import { WorkloadsCard } from "../charts/workloads.tsx";
import { LoadedDiff } from "../diff.tsx";
import { LiveCurves } from "../live-curves.tsx";
import { Log } from "../log.tsx";
import { OutputsCard } from "../outputs.tsx";
import { Card, Empty, Facts, Fold, Loaded, Text } from "../parts.tsx";
import { useData } from "../server.ts";

function Receipt({ receipt, rival }: { receipt: NonNullable<PullView["receipt"]>; rival: string }): JSX.Element {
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
              .filter(([name]) => name !== "step")
              .map(([name, value]) => `${name}: ${showScore(value)}`)
              .join("\n"),
          ],
          ["Against", main && `${rival}, ${main.commit.slice(0, 7)}, at ${showScore(main.score)}`],
          ["Gain", main && verdict?.interval && showInterval(verdict.interval, main.score)],
          [
            "Measured",
            `${new Date(at).toLocaleString()} on ${receipt.place ?? worker}, ${{ none: "with no sandbox", bwrap: "in the sandbox", seatbelt: "in the sandbox", container: `in ${receipt.image}` }[sandbox]}`,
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
  rival,
}: Pick<PullView, "receipt" | "pairs" | "range" | "workloads" | "rival">): JSX.Element {
  return (
    <>
      {pairs && (
        <Card title="The comparison">
          <PairsPicture pairs={pairs} rival={rival} />
        </Card>
      )}
      <WorkloadsCard workloads={workloads} />
      {receipt && <OutputsCard receipt={receipt.id} />}
      <Card title="Diff">
        <LoadedDiff range={range} />
      </Card>
      <Card title="Receipt">
        {receipt ? <Receipt receipt={receipt} rival={rival} /> : <Empty>This tree has not been measured.</Empty>}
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
        {({ title, pr, failure, curves, ...measured }) => (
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
            <CurvesCard curves={curves} />
            <Measured {...measured} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** The transcript of a session, or the output of an evaluation. */
export function LogPage({ view, job }: { view: View; job: string }): JSX.Element {
  const [{ status }, [kind, number]] = [view, job.split(".")];
  return (
    <>
      <h1 tabIndex={-1}>{job}</h1>
      {kind === "evaluation" && <LiveCurves view={view} of={`evaluations/${Number(number)}`} />}
      <Card title="Log">
        <Log key={job} job={job} live={status.workers.some(({ running }) => running.includes(job))} />
      </Card>
    </>
  );
}
