import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readRange } from "../../platform/files.ts";
import type { Metering } from "../../run/events.ts";
import { NO_TOKENS, type Tokens, tokensBetween } from "../prices.ts";
import { parseLine } from "./backend.ts";
import { homeAt } from "./home.ts";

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
  return homeAt("CODEX_HOME", ".codex");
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
  private followed = false;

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
    this.total += this.price(tokensBetween(this.counted, now)) ?? 0;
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
      if (!count) continue;
      this.followed = true;
      this.note(count.payload.info.total_token_usage);
    }
  }

  /**
   * Whether some or all of the session's usage went uncounted. It has run `commands` commands and, with `completed`,
   * ended well.
   */
  shortfall(commands: number, completed: boolean): Metering | undefined {
    // The first request's tokens may be written only once its command has ended.
    const due = completed || commands > (this.file ? 1 : 0);
    if (!due) return undefined;
    if (this.counted === NO_TOKENS || this.price(NO_TOKENS) === undefined) return "none";
    return this.followed ? undefined : "late";
  }

  private find(): string | undefined {
    return [this.started, new Date()]
      .map(dayFolder)
      .filter((folder) => existsSync(folder))
      .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
      .find((path) => path.endsWith(`${this.thread}.jsonl`));
  }
}
