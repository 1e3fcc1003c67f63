import type { JSX } from "preact";
import type { OutputList } from "../run/outputs.ts";
import { showBytes } from "../text/units.ts";
import { Card, Empty } from "./parts.tsx";
import { useData } from "./server.ts";

/** What an evaluation left in `PFC_OUT`. An image is only ever an `img`, in which nothing runs. */
export function OutputsCard({ receipt }: { receipt: string }): JSX.Element | null {
  const { files = [], left_out = [] } = useData<OutputList>(`/outputs/${receipt}`).data ?? {};
  if (files.length + left_out.length === 0) return null;
  return (
    <Card title="Outputs">
      {files.map(({ path, bytes, kept }) => {
        const address = `api/v1/outputs/${receipt}/file?${new URLSearchParams({ path })}`;
        return (
          <div key={path} class="entry output">
            {kept ? <a href={address}>{path}</a> : path}{" "}
            <span class="faint">{kept ? showBytes(bytes) : "dropped for space"}</span>
            {kept && /\.(png|jpe?g|gif|webp|svg)$/i.test(path) && (
              <img src={address} alt={`The output ${path}`} loading="lazy" />
            )}
          </div>
        );
      })}
      {left_out.map((why) => (
        <Empty key={why}>Not kept: {why}</Empty>
      ))}
    </Card>
  );
}
