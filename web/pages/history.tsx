import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { View } from "../../api/view-routes.ts";
import type { Found, HistoryEntry } from "../../run/history/schema.ts";
import { showScore } from "../../score/gain.ts";
import { LoadedDiff } from "../diff.tsx";
import { useKept } from "../kept.ts";
import { Card, Empty, Facts, Fold, Loaded, Pager, Select, Tag } from "../parts.tsx";
import { useData } from "../server.ts";

const OUTCOME_CHOICES = [
  ["", "Any outcome"],
  ["merged"],
  ["lost"],
  ["undecided"],
  ["reverted"],
  ["no_result", "dead end"],
];

const SIZE = 30;

function Result({ entry }: { entry: HistoryEntry }): JSX.Element {
  const { id, lane, outcome, title, score, other_policy, verdict, details, files, base, commit } = entry;
  return (
    <article class="entry">
      <h3>
        {/^pr-\d+$/.test(id) ? <a href={`#/prs/${id.slice(3)}`}>{title}</a> : title} <Tag state={outcome} />
      </h3>
      <p class="faint">{`${id}, from ${lane}${score === null ? "" : `, score ${showScore(score)}`}${other_policy && score !== null ? " under another policy" : ""}`}</p>
      <Facts rows={[["Verdict", verdict], ...Object.entries(details), ["Files", files.join(", ")]]} />
      {base && commit && <Fold summary="Diff">{() => <LoadedDiff range={`${base}...${commit}`} />}</Fold>}
    </article>
  );
}

export function HistoryPage({ view: { status, lanes } }: { view: View }): JSX.Element {
  const [question, setQuestion] = useKept("question", { words: "", lane: "", outcome: "", from: "0" });
  const [typed, setTyped] = useState(question.words);
  // Every search makes a new `question` object, so that searching for the same words again also reloads.
  const version = useMemo(() => ({}), [question, status.state, status.main.commit]);
  const found = useData<Found>(`/history?${new URLSearchParams({ ...question, limit: `${SIZE}` })}`, version);
  const ask = (change: object): void => setQuestion({ ...question, words: typed, from: "0", ...change });
  const from = Number(question.from);
  const submit = (event: Event): void => {
    event.preventDefault();
    ask({});
  };
  return (
    <>
      <h1 tabIndex={-1}>History</h1>
      <Card title="What was tried">
        <form class="bar" onSubmit={submit}>
          <input
            type="search"
            aria-label="Words"
            placeholder="Words"
            maxLength={4000}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
          <Select
            label="Lane"
            value={question.lane}
            options={[["", "Any lane"], ...lanes.map((name) => [name])]}
            onPick={(lane) => ask({ lane })}
          />
          <Select
            label="Outcome"
            value={question.outcome}
            options={OUTCOME_CHOICES}
            onPick={(outcome) => ask({ outcome })}
          />
          <button type="submit">Search</button>
        </form>
        <Loaded from={found}>
          {({ entries, more }) => (
            <>
              {entries.map((entry) => (
                <Result key={entry.id} entry={entry} />
              ))}
              {entries.length === 0 && <Empty>The history has nothing like that.</Empty>}
              <Pager
                from={from}
                size={SIZE}
                total={from + entries.length + Number(more)}
                open={more}
                onMove={(next) => setQuestion({ ...question, from: `${next}` })}
              />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
