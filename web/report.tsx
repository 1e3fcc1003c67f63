// The script of `pfc report --format html`.

import { type JSX, render } from "preact";
import { useState } from "preact/hooks";
import type { Changes, ReviewPage } from "../api/view-routes.ts";
import type { ReviewedMerge } from "../run/views/report/review.ts";
import type { ChartData } from "./charts/chart.ts";
import { ScoreChart } from "./charts/score-chart.tsx";
import { WorkloadsCard } from "./charts/workloads.tsx";
import { Diff } from "./diff.tsx";
import { Card, Empty } from "./parts.tsx";
import { Merges, rangeOf } from "./review.tsx";

interface Data {
  chart: ChartData;
  review: ReviewPage;
  diffs: Record<string, Changes>;
}

function Report({ chart, review, diffs }: Data): JSX.Element {
  const [ticked, setTicked] = useState<string[]>([]);
  const elsewhere = `To see it: pfc open --run ${review.run_id}`;
  const diffOf = (merge: ReviewedMerge): JSX.Element => {
    const changes = diffs[merge.commit];
    return changes ? (
      <Diff changes={changes} range={rangeOf(merge)} />
    ) : (
      <Empty>This file holds 2 MB of diffs, and had no room for this one. {elsewhere}</Empty>
    );
  };
  return (
    <>
      <WorkloadsCard workloads={review.workloads} headings={["Baseline", "Main"]} />
      {chart.marks.length > 0 && (
        <Card title="Score">
          <div id="chart">
            <ScoreChart data={chart} />
          </div>
        </Card>
      )}
      {review.total > 0 && <Merges review={review} ticked={ticked} setTicked={setTicked} diffOf={diffOf} />}
      {review.total > review.merges.length && (
        <Empty>
          The review goes on beyond these {review.merges.length} merges. {elsewhere}
        </Empty>
      )}
    </>
  );
}

render(
  <Report {...(JSON.parse(document.getElementById("data")?.textContent ?? "") as Data)} />,
  document.getElementById("review") as HTMLElement,
);
