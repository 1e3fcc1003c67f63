import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Line, PullStatus } from "../run/views/status/status-schema.ts";
import type { Loading } from "./server.ts";

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <div class="bar">
        <h2>{title}</h2>
        {aside && <div class="bar push">{aside}</div>}
      </div>
      {children}
    </section>
  );
}

/** A `doubtful` one is never green. */
export function Tag({ state, doubtful }: { state: string; doubtful?: boolean }): JSX.Element {
  return <span class={`tag ${state}${doubtful ? " doubtful" : ""}`}>{state.replace("_", " ")}</span>;
}

export function Checks({ checks }: { checks: PullStatus["checks"] }): JSX.Element {
  return (
    <ul class="checks" aria-label="Checks">
      {checks.map(({ name, outcome }) => (
        <li key={name}>
          {name} <Tag state={outcome} />
        </li>
      ))}
    </ul>
  );
}

/** The answer to "can I take this?", as every report gives it. */
export function Headline({ lines, aside }: { lines: Line[]; aside?: ComponentChildren }): JSX.Element | null {
  if (lines.length === 0) return null;
  return (
    <Card title="The result" aside={aside}>
      {lines.map(({ code, text, tone }) => (
        <p key={text} class={code === "score" ? "lead" : (tone ?? undefined)}>
          {text}
        </p>
      ))}
    </Card>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="faint">{children}</p>;
}

/** Rows of a label and a value. Those with no value are left out. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl>
      {rows.flatMap(([label, value]) =>
        value || value === 0
          ? [
              <dt key={label}>{label}</dt>,
              <dd key={`${label}:`} class="prose">
                {value}
              </dd>,
            ]
          : [],
      )}
    </dl>
  );
}

/** Text that scrolls, and so must be reachable by keyboard. */
export function Text({ children, wrap }: { children: ComponentChildren; wrap?: boolean }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrolling region needs focus to be scrolled by keys
    <pre tabIndex={0} class={wrap ? "prose" : undefined}>
      {children}
    </pre>
  );
}

/** Shows what has been loaded, or why it has not. Old data is never shown as if it were current. */
export function Loaded<T>({
  from: { data, problem },
  children,
}: {
  from: Loading<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  return (
    <>
      {problem && <p class="notice">{data ? `This may be out of date. ${problem}` : problem}</p>}
      {data ? children(data) : !problem && <Empty>Loading…</Empty>}
    </>
  );
}

/** A section that folds. Its content is made only while it is open, since that may be large or need loading. */
export function Fold({
  summary,
  open = false,
  children,
}: {
  summary: ComponentChildren;
  open?: boolean;
  children: () => ComponentChildren;
}): JSX.Element {
  const [shown, setShown] = useState(open);
  return (
    <details open={shown} onToggle={(event) => setShown(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {shown && children()}
    </details>
  );
}

/** `options` are pairs of a value and its label. */
export function Select({
  label,
  value,
  options,
  onPick,
}: {
  label: string;
  value: string;
  options: string[][];
  onPick: (value: string) => void;
}): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
      {options.map(([own = "", text = own]) => (
        <option key={own} value={own}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Pager({
  from,
  size,
  total,
  open,
  onMove,
}: {
  /** The total is not known, beyond that there are more. */
  open?: boolean;
  from: number;
  size: number;
  total: number;
  onMove: (from: number) => void;
}): JSX.Element | null {
  if (total <= size) return null;
  return (
    <div class="bar entry">
      <button type="button" disabled={from === 0} onClick={() => onMove(from - size)}>
        Previous page
      </button>
      <span class="faint">{`${from + 1} to ${Math.min(total, from + size)} ${open ? "" : ` of ${total}`}`}</span>
      <button type="button" disabled={from + size >= total} onClick={() => onMove(from + size)}>
        Next page
      </button>
    </div>
  );
}

export function Missing({ what }: { what: string }): JSX.Element {
  return (
    <>
      <h1 tabIndex={-1}>This run has no {what}</h1>
      <a href="#/">Back to the overview</a>
    </>
  );
}
