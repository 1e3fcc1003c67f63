import type { ZodError } from "zod";
import { clip } from "./words.ts";

/** pfc declines, and the message says why and what to do. Exit status 1. */
export class Refusal extends Error {}

/** Wrong usage or settings. Exit status 2. */
export class UsageError extends Refusal {}

export class NotFound extends Refusal {}

export class TooLarge extends Refusal {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

export function describeIssues(error: ZodError): string {
  return clip(
    error.issues
      .slice(0, 8)
      .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
      .join("; "),
    1500,
  );
}
