import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as z from "zod";
import { readRange } from "../../platform/files.ts";
import { NO_TOKENS, type Tokens } from "../prices.ts";
import { parseLine } from "./backend.ts";

const amount = z.number().default(0);
export const Usage = z.object({
  input_tokens: amount,
  output_tokens: amount,
  cached_input_tokens: amount,
  cache_write_input_tokens: amount,
});
const TokenCount = z.object({
  payload: z.object({ type: z.literal("token_count"), info: z.object({ total_token_usage: Usage }) }),
});

export function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), ".codex"));
}

/** Codex files a session under its local date. */
function dayFolder(date: Date): string {
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()];
  return join(codexHome(), "sessions", ...parts.map((part) => String(part).padStart(2, "0")));
}

/** Codex prints its tokens only when a turn ends well. Its session file has them after every request. */
export class CodexMeter {
  total = 0;
  thread: string | undefined;
  private readonly started = new Date();
  private file: string | undefined;
  private offset = 0;
  private counted = NO_TOKENS;

  constructor(private readonly price: (tokens: Tokens) => number | undefined) {}

  /** Takes the session's running totals. Each increase is priced alone, since prices step up with a request's size. */
  note(usage: z.infer<typeof Usage>): void {
    const now = {
      input: usage.input_tokens,
      output: usage.output_tokens,
      cacheRead: usage.cached_input_tokens,
      cacheWrite: usage.cache_write_input_tokens,
    };
    if (now.input + now.output <= this.counted.input + this.counted.output) return;
    const more = (key: keyof Tokens): number => Math.max(0, now[key] - this.counted[key]);
    this.total +=
      this.price({
        input: more("input"),
        output: more("output"),
        cacheRead: more("cacheRead"),
        cacheWrite: more("cacheWrite"),
      }) ?? 0;
    this.counted = now;
  }

  catchUp(): void {
    this.file ??= this.find();
    if (!this.file || !existsSync(this.file)) return;
    const fresh = readRange(this.file, this.offset, statSync(this.file).size - this.offset);
    const whole = fresh.subarray(0, fresh.lastIndexOf("\n") + 1);
    this.offset += whole.length;
    for (const line of whole.toString().split("\n")) {
      const count = line.includes('"token_count"') ? parseLine(line, TokenCount) : undefined;
      if (count) this.note(count.payload.info.total_token_usage);
    }
  }

  private find(): string | undefined {
    return [this.started, new Date()]
      .map(dayFolder)
      .filter((folder) => existsSync(folder))
      .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
      .find((path) => path.endsWith(`${this.thread}.jsonl`));
  }
}
