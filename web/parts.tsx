import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogPart, PullPage } from "../api/view-routes.ts";
import { showScore } from "../score/gain.ts";
import { call, problemOf } from "./server.ts";

const LOG_EVERY_MS = 1000;
const LOG_KEPT = 400_000;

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

export function Tag({ state }: { state: string }): JSX.Element {
  return <span class={`tag ${state}`}>{state.replace("_", " ")}</span>;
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

export function Diff({ diff }: { diff: string }): JSX.Element {
  const tone = (line: string): string | undefined =>
    /^(@@|diff |index |\+\+\+ |--- )/.test(line)
      ? "faint"
      : line.startsWith("+")
        ? "good"
        : line.startsWith("-")
          ? "bad"
          : undefined;
  if (!diff) return <Empty>Nothing differs from main.</Empty>;
  return (
    <Text>
      {diff.split("\n").map((line, index) => (
        <span key={index} class={tone(line)}>{`${line}\n`}</span>
      ))}
    </Text>
  );
}

/** A job's log. While `live`, it grows, and follows its end unless the reader has scrolled away. */
export function Log({ job, live }: { job: string; live: boolean }): JSX.Element {
  const [text, setText] = useState("");
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useEffect(() => {
    let [from, all, current] = [0, "", true];
    const read = async (): Promise<void> => {
      const part = await call<LogPart>(`/view/logs/${job}?from=${from}`).catch(() => undefined);
      const pane = box.current?.firstElementChild;
      following.current = from === 0 || !pane || pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 20;
      from = part?.size ?? from;
      all =
        `${all}${part?.cut ? `[The rest is in the run folder, in logs/${job}.log]\n` : ""}${part?.text ?? ""}`.slice(
          -LOG_KEPT,
        );
      if (current && part) setText(all);
      if (current && live) setTimeout(read, LOG_EVERY_MS);
    };
    void read();
    return () => {
      current = false;
    };
  }, [job, live]);
  useLayoutEffect(() => {
    const pane = box.current?.firstElementChild;
    if (pane && following.current) pane.scrollTop = pane.scrollHeight;
  }, [text]);
  return <div ref={box}>{text ? <Text wrap>{text}</Text> : <Empty>Nothing has been written yet.</Empty>}</div>;
}

export function PullTable({ prs }: { prs: PullPage }): JSX.Element {
  if (prs.length === 0) return <Empty>No lane has submitted anything yet.</Empty>;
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
        {prs.toReversed().map(({ id, title, lane, state, score }) => (
          <tr key={id}>
            <td>
              <a href={`#/prs/${id}`}>
                #{id} {title}
              </a>
            </td>
            <td class="wide tight">{lane}</td>
            <td>
              <Tag state={state} />
            </td>
            <td class="tight">{score === null ? "" : showScore(score)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Calls an owner's route, and keeps what the server said to it. */
export function useAction(): [string, (path: string, body?: object) => Promise<boolean>] {
  const [said, setSaid] = useState("");
  const act = async (path: string, body: object = {}): Promise<boolean> => {
    try {
      setSaid((await call<{ message: string }>(path, body)).message);
      return true;
    } catch (error) {
      setSaid(problemOf(error));
      return false;
    }
  };
  return [said, act];
}
