import * as z from "zod";
import type { Pricer, Tokens } from "../prices.ts";

const amount = z.number().nullish();

export const ClaudeUsage = z.object({
  input_tokens: amount,
  output_tokens: amount,
  cache_read_input_tokens: amount,
  cache_creation_input_tokens: amount,
  cache_creation: z.object({ ephemeral_1h_input_tokens: amount }).nullish(),
});

/** The CLI's own count by model, which alone has its sub-agents' output. */
export const ModelUsage = z.record(
  z.string(),
  z.object({
    inputTokens: amount,
    outputTokens: amount,
    cacheReadInputTokens: amount,
    cacheCreationInputTokens: amount,
    cacheCreationEphemeral1hInputTokens: amount,
  }),
);

function tokensOf(usage: z.infer<typeof ClaudeUsage>): Required<Tokens> {
  const [cacheRead, cacheWrite] = [usage.cache_read_input_tokens ?? 0, usage.cache_creation_input_tokens ?? 0];
  return {
    input: (usage.input_tokens ?? 0) + cacheRead + cacheWrite,
    output: usage.output_tokens ?? 0,
    cacheRead,
    cacheWrite,
    cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
  };
}

/** Prices each request as it streams, and is corrected by the CLI's own totals whenever those come. */
export class ClaudeMeter {
  private streamed = 0;
  private unseen = 0;
  private readonly requests = new Map<string, { model: string; tokens: Tokens; usd: number }>();

  /** With `ownPrices`, the CLI's dollars are at the wrong rates, and only its tokens count. */
  constructor(
    private readonly pricer: Pricer,
    private readonly model: string,
    private readonly ownPrices: boolean,
  ) {}

  get total(): number {
    return this.streamed + this.unseen;
  }

  note(
    id: string,
    usage: z.infer<typeof ClaudeUsage>,
    model: string = this.requests.get(id)?.model ?? this.model,
  ): void {
    const known = this.requests.get(id);
    const tokens = tokensOf(usage);
    for (const key of Object.keys(tokens) as (keyof Tokens)[])
      tokens[key] = Math.max(tokens[key], known?.tokens[key] ?? 0);
    const usd = this.price(model, tokens);
    this.streamed += usd - (known?.usd ?? 0);
    this.requests.set(id, { model, tokens, usd });
  }

  correct(dollars: number | null | undefined, byModel: z.infer<typeof ModelUsage> = {}): void {
    const priced = Object.entries(byModel).map(([model, used]) =>
      this.price(
        model,
        tokensOf({
          input_tokens: used.inputTokens,
          output_tokens: used.outputTokens,
          cache_read_input_tokens: used.cacheReadInputTokens,
          cache_creation_input_tokens: used.cacheCreationInputTokens,
          cache_creation: { ephemeral_1h_input_tokens: used.cacheCreationEphemeral1hInputTokens },
        }),
      ),
    );
    const total = this.ownPrices ? priced.reduce((sum, usd) => sum + usd, 0) : (dollars ?? 0);
    this.unseen = Math.max(this.unseen, total - this.streamed);
  }

  private price(model: string, tokens: Tokens): number {
    return this.pricer(model, tokens) ?? this.pricer(this.model, tokens) ?? 0;
  }
}
