import type { ComponentChildren, JSX } from "preact";
import type { ReviewPage } from "../api/view-routes.ts";
import type { ReviewedMerge } from "../run/views/review.ts";
import { showScore } from "../score/gain.ts";
import { CurvesPicture } from "./charts/curves.tsx";
import { PairsPicture } from "./charts/pairs.tsx";
import { WorkloadsCard } from "./charts/workloads.tsx";
import { Card, Checks, Empty, Facts, Fold } from "./parts.tsx";

// The review, as the dashboard and the one-file report both show it.

const OPEN_DIFFS = 5;

interface Parts {
  /** The dashboard loads a diff, and the report carries it. */
  diffOf(merge: ReviewedMerge): ComponentChildren;
  actionsOf?(merge: ReviewedMerge): ComponentChildren;
}

export function rangeOf({ commit }: ReviewedMerge): string {
  return `${commit}^...${commit}`;
}

function change(before: number | null | undefined, now: number): string {
  return before === undefined || before === null || before === now
    ? showScore(now)
    : `${showScore(before)} → ${showScore(now)}`;
}

function Merge({
  merge,
  open,
  tick,
  diffOf,
  actionsOf,
}: Parts & { merge: ReviewedMerge; open: boolean; tick: ComponentChildren }): JSX.Element {
  const {
    pr,
    name,
    title,
    lane,
    hypothesis,
    before,
    score,
    gain_text,
    holdout,
    holdout_before,
    metrics,
    metrics_before,
    pairs,
    cautions,
  } = merge;
  const heading = `${pr ? `#${pr}` : name} ${title}`;
  const figures = Object.entries(metrics).map(
    ([metric, value]) => `${metric}: ${change(metrics_before[metric], value)}`,
  );
  return (
    <article class={`card ${merge.needs_a_look ? "flagged" : ""}`} aria-label={heading}>
      <div class="bar">
        {tick}
        <h3 class="grow">{heading}</h3>
        <span class="faint">{lane ?? "by you"}</span>
      </div>
      {cautions.map((caution) => (
        <p key={caution} class="open">
          {caution}
        </p>
      ))}
      <Facts
        rows={[
          ["Gain", `${gain_text} (${change(before, score)})`],
          ["Holdout", holdout !== null && change(holdout_before, holdout)],
          ["Checks", merge.checks.length > 0 && <Checks key="checks" checks={merge.checks} />],
          ["Hypothesis", hypothesis],
          ["Metrics", figures.join("\n")],
        ]}
      />
      {pairs && <PairsPicture pairs={pairs} />}
      <CurvesPicture curves={merge.curves} />
      <Fold summary="Diff" open={open}>
        {() => diffOf(merge)}
      </Fold>
      {actionsOf?.(merge)}
    </article>
  );
}

export function ReviewSummary({ review: { gain, holdout, guards, workloads } }: { review: ReviewPage }): JSX.Element {
  return (
    <>
      <Card title="The result">
        <p class="lead">{gain ?? "Nothing has been measured."}</p>
        {holdout && <p>{holdout}</p>}
        {guards.map(({ guard, holds, text }) => (
          <p
            key={guard}
            class={holds ? "good" : "bad"}
          >{`Guard ${guard} ${holds ? "holds" : "is broken"}: ${text}.`}</p>
        ))}
      </Card>
      <WorkloadsCard workloads={workloads} headings={["Baseline", "Main"]} />
    </>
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
