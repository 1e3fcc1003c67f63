import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { type Logger, multistream, pino } from "pino";
import { fold } from "../flows/registry.ts";
import type { RunFolder } from "../run/store/folder.ts";
import { Runtime } from "../run/store/runtime.ts";
import { messageOf } from "../text/errors.ts";
import { say, sayThrough } from "./output.ts";

/** With `jsonOutput`, the log goes to stderr too, and so does all that pfc would otherwise say there. */
export function openRuntime(folder: RunFolder, jsonOutput = false): Runtime {
  // A log that cannot be written must not take the run down.
  const file = createWriteStream(join(folder.logs, "server.log"), { flags: "a" }).on("error", () => {});
  const log: Logger = pino({ base: undefined }, multistream(jsonOutput ? [file, process.stderr] : [file]));
  if (jsonOutput) sayThrough((text) => log.info(text));
  return new Runtime(folder, fold, log, (error) => {
    log.fatal({ err: error }, "the server cannot go on");
    say(
      `pfc: the server cannot go on: ${messageOf(error)}\nNothing that it acknowledged is lost. Mend the cause, such as a full disk, then run it again with --resume ${folder.id}`,
    );
    process.exit(1);
  });
}
