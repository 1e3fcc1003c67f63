import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { PAGE } from "../../api/page-size.ts";
import type { ReviewPage, View } from "../../api/view-routes.ts";
import type { ReviewedMerge } from "../../run/views/report/review.ts";
import { showScore } from "../../score/gain.ts";
import { useAction } from "../actions.ts";
import { WorkloadsCard } from "../charts/workloads.tsx";
import { LoadedDiff } from "../diff.tsx";
import { useKept } from "../kept.ts";
import { Fold, Headline, Loaded, Pager } from "../parts.tsx";
import { Merges, rangeOf } from "../review.tsx";
import { useData } from "../server.ts";

function Revert({ merge: { name }, onDone }: { merge: ReviewedMerge; onDone(): void }): JSX.Element {
  const { said, busy, act } = useAction();
  const [reason, setReason] = useState("");
  return (
    <Fold summary="Revert…">
      {() => (
        <>
          <form
            class="bar"
            onSubmit={async (event) => (await act(event, "/reverts", { prs: [name], reason })) && onDone()}
          >
            <input
              aria-label="Why it must go"
              placeholder="Why it must go. Every later prompt has this."
              required
              maxLength={1000}
              value={reason}
              onInput={(event) => setReason(event.currentTarget.value)}
            />
            <button type="submit" class="bad">
              Revert {name}
            </button>
          </form>
          <output class="prose">{busy ? "Measuring main without it…" : said}</output>
        </>
      )}
    </Fold>
  );
}

/** With `step`, only that step of main. */
export function ReviewPageView({ view: { status, can_edit }, step }: { view: View; step?: string }): JSX.Element {
  const [from, setFrom] = useKept("from", 0);
  const [ticked, setTicked] = useKept<string[]>("ticked", []);
  const [reverted, setReverted] = useState("");
  const { main, state, headline } = status;
  const review = useData<ReviewPage>(
    `/view/review?${step ? `step=${Number(step)}` : `from=${from}`}`,
    JSON.stringify([main, state, headline]),
  );
  const actionsOf = (merge: ReviewedMerge): JSX.Element => (
    <>
      {can_edit && merge.how !== "adoption" && merge.reverted === null && (
        <Revert merge={merge} onDone={() => setReverted(merge.pr ? `#${merge.pr}` : merge.name)} />
      )}
      {merge.pr && <a href={`#/prs/${merge.pr}`}>Its receipt and log</a>}
    </>
  );
  return (
    <>
      <h1 tabIndex={-1}>{step ? "A step of main" : "Review"}</h1>
      {reverted && (
        <output class="notice in-view block">{`${reverted} is reverted, and main now scores ${showScore(main.score)}.`}</output>
      )}
      <Loaded from={review}>
        {(page) => (
          <>
            {!step && <Headline lines={page.headline} />}
            {!step && <WorkloadsCard workloads={page.workloads} headings={["Baseline", "Main"]} />}
            <Merges
              review={page}
              ticked={ticked}
              setTicked={setTicked}
              diffOf={(merge) => <LoadedDiff range={rangeOf(merge)} />}
              actionsOf={actionsOf}
            />
            <Pager from={from} size={PAGE} total={page.total} onMove={setFrom} />
          </>
        )}
      </Loaded>
    </>
  );
}
