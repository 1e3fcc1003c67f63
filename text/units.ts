import parseDuration from "parse-duration";

export const HOUR = 3_600_000;

/** The distances between the ticks of an axis of time, in milliseconds. */
export const CLOCK_STEPS: number[] = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400, 604800,
].map((seconds) => seconds * 1000);

// The library skips what it cannot read, so the form is checked first.
const FORM = /^(\d+(\.\d+)?\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*)+$/i;

export function milliseconds(duration: string): number {
  return parseDuration(duration) ?? Number.NaN;
}

export function isDuration(text: string): boolean {
  return text.length < 100 && FORM.test(text) && milliseconds(text) > 0;
}

export function showDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const pad = (value: number): string => String(value % 60).padStart(2, "0");
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m${pad(seconds)}s` : `${Math.floor(minutes / 60)}h${pad(minutes)}m`;
}

/** Reads a size such as `300MB` or `8 GiB`. Both spellings count in powers of 1,024, as memory does. */
export function bytesOf(size: string | undefined): number | undefined {
  const [, amount, prefix = ""] = /^(\d+(?:\.\d+)?)\s*([kmgt])(?:i?b)?$/i.exec(size ?? "") ?? [];
  return amount ? Math.round(Number(amount) * 1024 ** (1 + "kmgt".indexOf(prefix.toLowerCase()))) : undefined;
}

export function showBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(2)}`;
}

/** A cost that may lack a part. What is not known is never shown as nothing. */
export function showCost(usd: number, incomplete: boolean): string {
  return !incomplete ? dollars(usd) : usd > 0 ? `${dollars(usd)} and an unknown amount` : "an unknown amount";
}

export function showMoment(iso: string): string {
  return `${iso.slice(0, 16).replace("T", " ")} UTC`;
}
