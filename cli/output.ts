import { printable } from "../text/words.ts";

// Everything that pfc shows passes through here, since much of it was written by agents.

export interface JsonOption {
  json?: boolean;
}

/** A result, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

let speaker = (text: string): unknown => process.stderr.write(`${text}\n`);

/** Progress, on stderr. */
export function say(text: string): void {
  speaker(printable(text));
}

export function sayThrough(other: (text: string) => void): void {
  speaker = other;
}

export function warn(text: string): void {
  say(`Warning: ${text}`);
}

/** JSON.stringify leaves the C1 controls as they are, and some terminals obey them. */
export function jsonText(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function printData<T>({ json }: JsonOption, value: T, asText: (value: T) => string): void {
  print(json ? jsonText(value, 2) : asText(value));
}
