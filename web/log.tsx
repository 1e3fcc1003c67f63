import type { JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogPart } from "../api/view-routes.ts";
import { Empty, Loaded, Text } from "./parts.tsx";
import type { Loading } from "./server.ts";
import { call, problemOf, Reconnections } from "./server.ts";

const EVERY_MS = 1000;
const KEPT = 400_000;

/** A job's log. While `live`, it grows, and follows its end unless the reader has scrolled away. */
export function Log({ job, live }: { job: string; live: boolean }): JSX.Element {
  const [log, setLog] = useState<Loading<{ text: string }>>({});
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const reconnections = useContext(Reconnections);
  useEffect(() => {
    let [from, text, current] = [0, "", true];
    const read = async (): Promise<void> => {
      try {
        const part = await call<LogPart>(`/view/logs/${encodeURIComponent(job)}?from=${from}`);
        const pane = box.current?.querySelector("pre");
        following.current = !pane || pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 20;
        from = part.size;
        text = `${text}${part.cut ? `[The rest is in the run folder, in logs/${job}.log]\n` : ""}${part.text}`.slice(
          -KEPT,
        );
        if (current) setLog({ data: { text } });
      } catch (error) {
        if (current) setLog(({ data }) => ({ data, problem: problemOf(error) }));
      }
      if (current && live) setTimeout(read, EVERY_MS);
    };
    void read();
    return () => {
      current = false;
    };
  }, [job, live, reconnections]);
  useLayoutEffect(() => {
    const pane = box.current?.querySelector("pre");
    if (pane && following.current) pane.scrollTop = pane.scrollHeight;
  }, [log.data?.text]);
  return (
    <div ref={box}>
      <Loaded from={log}>
        {({ text }) => (text ? <Text wrap>{text}</Text> : <Empty>Nothing has been written yet.</Empty>)}
      </Loaded>
    </div>
  );
}
