import { createReadStream } from "node:fs";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { listedOutputs } from "../../../api/lane-routes.ts";
import { storeByHash } from "../../../platform/hashed-files.ts";
import type { OutputList } from "../../../run/outputs.ts";
import { findRun } from "../../../run/store/folder.ts";
import { listOutputs, outputPath } from "../../../run/store/outputs.ts";
import { Refusal } from "../../../text/errors.ts";
import { showBytes } from "../../../text/units.ts";
import { count, oneLine, table } from "../../../text/words.ts";
import { printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { reach, readState, remoteClient } from "../../reach.ts";

/**
 * The list of outputs, and a way to read each file: from the run's server, or from its folder if the run is not live.
 */
async function sourceOf(
  name: string,
  options: RunOption,
): Promise<{ list: OutputList; read(file: OutputList["files"][number]): Promise<Readable> }> {
  const remote = await remoteClient(options);
  const { client, folder } = remote ? { client: remote, folder: undefined } : reach(options);
  if (client) {
    const list = await client.call(listedOutputs, {}, name);
    return {
      list,
      read: ({ path }) => client.send("get", `/outputs/${list.receipt}/file?${new URLSearchParams({ path })}`),
    };
  }
  const stored = folder ?? findRun(options.run);
  return {
    list: listOutputs(stored, await readState(stored), name),
    read: async ({ sha256 }) => createReadStream(outputPath(stored, sha256)),
  };
}

export async function outputs(name: string, options: RunOption & { output?: string }): Promise<void> {
  const { list, read } = await sourceOf(name, options);
  const { output: dir } = options;
  const kept = list.files.filter((file) => file.kept);
  for (const file of dir ? kept : []) {
    const path = join(dir ?? "", file.path);
    await storeByHash(
      await read(file),
      dirname(path),
      { bytes: file.bytes, refusal: `${file.path} is larger than its receipt says.` },
      (id) => {
        if (id !== file.sha256)
          throw new Refusal(`${file.path} is not the file that its receipt names, so it was not written.`);
        return path;
      },
    );
  }
  printData(options, list, ({ files, left_out }) =>
    [
      table(files.map(({ path, bytes, kept }) => [oneLine(path), showBytes(bytes), kept ? "" : "dropped for space"])) ||
        "That evaluation left nothing in PFC_OUT.",
      ...left_out.map((why) => `Not kept: ${why}`),
      ...(dir && kept.length > 0 ? [`Copied ${count(kept.length, "file")} into ${dir}.`] : []),
    ].join("\n"),
  );
}
