import type { Settings } from "../settings/settings.ts";

/** `input` counts all input tokens, those read from and written to the cache included. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour?: number;
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** US dollars for one request, or undefined when the model has no known price. */
export type Pricer = (model: string, tokens: Tokens) => number | undefined;

export async function loadPricer(providerId: string | undefined, prices: Settings["prices"]): Promise<Pricer> {
  if (!providerId) return () => undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  return (model, { input, output, cacheRead, cacheWrite, cacheWriteHour = 0 }) => {
    const own = Object.hasOwn(prices, model) ? prices[model] : undefined;
    if (own) {
      const fresh = Math.max(0, input - cacheRead - cacheWrite);
      return (
        (fresh * own.input +
          cacheRead * (own.cache_read ?? own.input) +
          (cacheWrite - cacheWriteHour) * (own.cache_write ?? own.input) +
          cacheWriteHour * (own.cache_write_1h ?? 2 * own.input) +
          output * own.output) /
        1e6
      );
    }
    const usage = {
      input_tokens: Math.max(input, cacheRead + cacheWrite),
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      ...(cacheWriteHour > 0 && { cache_write_1h_tokens: Math.min(cacheWrite, cacheWriteHour) }),
    };
    const name = model.replace(/\[\w+\]$/, "");
    return (calcPrice(usage, name, { providerId }) ?? calcPrice(usage, name))?.total_price;
  };
}

/** What a running total has grown by. */
export function tokensBetween(before: Tokens, now: Tokens): Tokens {
  const more = (key: keyof Tokens): number => Math.max(0, (now[key] ?? 0) - (before[key] ?? 0));
  return { input: more("input"), output: more("output"), cacheRead: more("cacheRead"), cacheWrite: more("cacheWrite") };
}
