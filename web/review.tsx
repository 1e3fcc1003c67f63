import type { ComponentChildren, JSX } from "preact";
import type { ReviewPage } from "../api/view-routes.ts";
import type { ReviewedMerge } from "../run/views/report/review.ts";
import { CurvesPicture } from "./charts/curves.tsx";
import { PairsPicture } from "./charts/pairs.tsx";
import { WorkloadsTable } from "./charts/workloads.tsx";
import { Checks, Empty, Facts, Fold } from "./parts.tsx";

// The review, as the dashboard and the one-file report both show it.

const OPEN_DIFFS = 5;
const METRICS_SHOWN = 8;

interface Parts {
  /** The dashboard loads a diff, and the report carries it. */
  diffOf(merge: ReviewedMerge): ComponentChildren;
  actionsOf?(merge: ReviewedMerge): ComponentChildren;
}

export function rangeOf({ commit }: ReviewedMerge): string {
  return `${commit}^...${commit}`;
}

function Merge({
  merge,
  open,
  tick,
  diffOf,
  actionsOf,
}: Parts & { merge: ReviewedMerge; open: boolean; tick: ComponentChildren }): JSX.Element {
  const { pr, name, title, hypothesis, words, workloads, pairs, cautions } = merge;
  const heading = `${pr ? `#${pr}` : name} ${title}`;
  const metrics = <p class="prose">{words.metrics.join("\n")}</p>;
  const folded = words.metrics.length > METRICS_SHOWN;
  return (
    <article class={`card ${merge.needs_a_look ? "flagged" : ""}`} aria-label={heading}>
      <div class="bar">
        {tick}
        <h3 class="grow">{heading}</h3>
        <span class="faint">{words.from}</span>
      </div>
      {cautions.map((caution) => (
        <p key={caution} class="open">
          {caution}
        </p>
      ))}
      <Facts
        rows={[
          ["Gain", words.gain],
          ["Holdout", words.holdout],
          ["Checks", merge.checks.length > 0 && <Checks key="checks" checks={merge.checks} />],
          ["Hypothesis", hypothesis],
          ["Metrics", !folded && words.metrics.join("\n")],
        ]}
      />
      <WorkloadsTable workloads={workloads} />
      {folded && <Fold summary="Metrics">{() => metrics}</Fold>}
      {pairs && <PairsPicture pairs={pairs} />}
      <CurvesPicture curves={merge.curves} />
      <Fold summary="Diff" open={open}>
        {() => diffOf(merge)}
      </Fold>
      {actionsOf?.(merge)}
    </article>
  );
}

/** The merges, and the command that applies those that are ticked. */
export function Merges({
  review: { run_id, merges, reverted: gone },
  ticked,
  setTicked,
  ...parts
}: Parts & { review: ReviewPage; ticked: string[]; setTicked(names: string[]): void }): JSX.Element {
  const chosen = ticked
    .filter((name) => !gone.includes(name))
    .sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  const tickOf = ({ name, how, reverted }: ReviewedMerge): ComponentChildren =>
    how !== "adoption" &&
    reverted === null && (
      <input
        type="checkbox"
        aria-label={`Take ${name}`}
        checked={chosen.includes(name)}
        onChange={() => setTicked(chosen.includes(name) ? chosen.filter((one) => one !== name) : [...chosen, name])}
      />
    );
  if (merges.length === 0) return <Empty>Nothing has merged.</Empty>;
  return (
    <section aria-label="Merges">
      <h2 class="spaced">Merges, the flagged ones first</h2>
      {merges.map((merge, index) => (
        <Merge
          key={merge.commit}
          merge={merge}
          open={index < OPEN_DIFFS || merge.flags.length > 0}
          tick={tickOf(merge)}
          {...parts}
        />
      ))}
      <output class="card sticky">
        {chosen.length > 0 ? "To take the ticked ones: " : "Tick merges to take only those. To take all: "}
        <code class="command">{`pfc apply --run ${run_id}${chosen.length > 0 ? ` --only ${chosen.join(",")}` : ""}`}</code>
      </output>
    </section>
  );
}
