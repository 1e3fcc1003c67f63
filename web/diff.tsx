import { parsePatch, type StructuredPatchHunk } from "diff";
import hljs from "highlight.js/lib/common";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Changes } from "../api/view-routes.ts";
import { Empty, Fold, Loaded, Text } from "./parts.tsx";
import { useData } from "./server.ts";

/** A file with more changed lines than this starts folded, and so do those after the first few. */
const OPEN_LINES = 150;
const OPEN_FILES = 8;
const LONGEST_HIGHLIGHTED = 1000;
const TONES: Record<string, string> = { "+": "added", "-": "removed" };

function Code({ text, language }: { text: string; language?: string }): JSX.Element {
  if (!language || (text.length > LONGEST_HIGHLIGHTED && language !== "diff")) return <span>{text}</span>;
  // highlight.js escapes the text, and adds only spans.
  return <span dangerouslySetInnerHTML={{ __html: hljs.highlight(text, { language, ignoreIllegals: true }).value }} />;
}

function Hunk({ hunk, language }: { hunk: StructuredPatchHunk; language?: string }): JSX.Element {
  let [before, after] = [hunk.oldStart, hunk.newStart];
  return (
    <tbody>
      {hunk.lines.map((line, index) => {
        const sign = line[0] ?? " ";
        return (
          <tr key={index} class={TONES[sign]}>
            <td>{sign === "-" || sign === " " ? before++ : ""}</td>
            <td>{sign === "+" || sign === " " ? after++ : ""}</td>
            <td>
              {sign}
              <Code text={line.slice(1)} language={sign === "\\" ? undefined : language} />
            </td>
          </tr>
        );
      })}
    </tbody>
  );
}

function Patch({ path, patch }: { path: string; patch: string }): JSX.Element {
  return useMemo(() => {
    const hunks = parsePatch(patch).flatMap((file) => file.hunks);
    const ending = path.split(/[./]/).at(-1) ?? "";
    const language = hljs.getLanguage(ending) ? ending : undefined;
    const modes = (patch.split("\n@@")[0] ?? "")
      .split("\n")
      .filter((line) => /^(old|new|deleted) .*mode|^(old|new) mode/.test(line));
    return (
      <>
        {modes.length > 0 && <Empty>{modes.join(", ")}</Empty>}
        {hunks.length > 0 && (
          <table class="diff" aria-label={`Changes to ${path}`}>
            {hunks.map((hunk, index) => (
              <Hunk key={index} hunk={hunk} language={language} />
            ))}
          </table>
        )}
      </>
    );
  }, [path, patch]);
}

export function Diff({ changes: { files, more }, range }: { changes: Changes; range: string }): JSX.Element {
  if (files.length === 0) return <Empty>No file differs.</Empty>;
  const command = `git diff ${range.replace(/[0-9a-f]{40}/g, (id) => id.slice(0, 12))}`;
  return (
    <>
      {files.map(({ path, added, removed, patch }, index) => (
        <Fold
          key={path}
          open={added + removed <= OPEN_LINES && index < OPEN_FILES}
          summary={
            <>
              <code>{path}</code> <span class="good tight">+{added}</span> <span class="bad tight">−{removed}</span>
            </>
          }
        >
          {() =>
            patch === null ? (
              <Empty>It is binary, or too large to show. In a clone: {command}</Empty>
            ) : (
              <Patch path={path} patch={patch} />
            )
          }
        </Fold>
      ))}
      {more > 0 && (
        <Empty>
          {more} more files differ. In a clone: {command}
        </Empty>
      )}
    </>
  );
}

export function LoadedDiff({ range }: { range: string }): JSX.Element {
  return (
    <Loaded from={useData<Changes>(`/view/changes?range=${encodeURIComponent(range)}`)}>
      {(changes) => <Diff changes={changes} range={range} />}
    </Loaded>
  );
}

/** A diff that is kept as text, and may be cut anywhere. */
export function DiffText({ text }: { text: string }): JSX.Element {
  return (
    <Text>
      <Code text={text} language="diff" />
    </Text>
  );
}
