import * as z from "zod";
import type { Metering } from "../../../run/events.ts";
import type { Tokens } from "../../prices.ts";
import { NO_TOKENS, tokensBetween } from "../../prices.ts";
import type { AcpAgent } from "./agents.ts";

const amount = z
  .number()
  .nonnegative()
  .nullish()
  .transform((value) => value ?? 0);
const Usage = z.object({
  inputTokens: amount,
  outputTokens: amount,
  totalTokens: amount,
  thoughtTokens: amount,
  cachedReadTokens: amount,
  cachedWriteTokens: amount,
});

function tokensOf(usage: unknown, thinksApart = false): Tokens | undefined {
  const used = Usage.safeParse(usage).data;
  if (!used || used.inputTokens + used.outputTokens === 0) return undefined;
  const { cachedReadTokens: cacheRead, cachedWriteTokens: cacheWrite } = used;
  // Agents differ in whether `input` includes cached tokens, and `output` thinking tokens. Comparing with the total
  // shows which.
  const beyond = Math.max(0, used.totalTokens - used.inputTokens - used.outputTokens);
  const thoughts = Math.min(beyond, used.thoughtTokens);
  return {
    input: used.inputTokens + Math.min(beyond - thoughts, cacheRead + cacheWrite),
    output: used.outputTokens + (thinksApart ? used.thoughtTokens : thoughts),
    cacheRead,
    cacheWrite,
  };
}

/** Turns whatever an agent reports into dollars. */
export class AcpMeter {
  private dollars: number | undefined;
  private priced: number | undefined;
  private counted = NO_TOKENS;
  private fresh = false;
  private gaps = false;

  constructor(
    private readonly row: Pick<AcpAgent, "reports" | "thinksApart">,
    private readonly price: (tokens: Tokens) => number | undefined,
  ) {}

  get total(): number {
    return this.dollars ?? this.priced ?? 0;
  }

  /** Whether some or all of the session's usage went uncounted. Undefined if the count is complete. */
  shortfall(completed: boolean): Metering | undefined {
    if (this.dollars === undefined && this.priced === undefined) return completed ? "none" : "partial";
    return this.gaps ? "partial" : undefined;
  }

  noteCost(cost: { amount: number; currency: string }): void {
    if (cost.currency.toUpperCase() !== "USD") return;
    this.dollars = Math.max(this.dollars ?? 0, cost.amount);
    this.fresh = true;
  }

  noteRequest(usage: unknown): void {
    const tokens = tokensOf(usage);
    if (tokens && this.row.reports === "request") this.add(tokens, 1);
  }

  /** Call after every prompt, however it ended. `requests` is about how many requests to the model it made. */
  notePrompt(usage: unknown, requests: number): void {
    const tokens = tokensOf(usage, this.row.thinksApart);
    if (tokens && (this.row.reports === "prompt" || this.row.reports === "total")) {
      this.add(tokensBetween(this.counted, tokens), Math.max(1, requests));
      if (this.row.reports === "total") this.counted = tokens;
    }
    // An agent that reports running totals makes up for a prompt whose usage it skipped.
    this.gaps = (this.gaps && this.row.reports === "prompt") || (!this.fresh && requests > 0);
    this.fresh = false;
  }

  /** Prices step up with a request's size, so a sum is priced as that many requests of the mean size. */
  private add({ input, output, cacheRead, cacheWrite }: Tokens, requests: number): void {
    const each = this.price({
      input: input / requests,
      output: output / requests,
      cacheRead: cacheRead / requests,
      cacheWrite: cacheWrite / requests,
    });
    if (each === undefined) return;
    this.priced = (this.priced ?? 0) + requests * each;
    this.fresh = true;
  }
}
