import type { ProviderProblem } from "../../run/events.ts";
import { HOUR, isDuration, milliseconds } from "../../text/units.ts";
import { oneLine } from "../../text/words.ts";
import type { Answer } from "./backend.ts";

// What a provider's error means: wait, log in again, or give up.

const LOGIN_CLASH = /usually transient|another .{0,30}process is refreshing/i;
const LOGIN_EXPIRED =
  /(session|token|login) (has |is )?(expired|been revoked)|could not be refreshed|(sign|log) in again/i;
const LOGIN_REFUSED =
  /not logged in|(invalid|incorrect) (x-)?api.key|api key (is )?(not valid|invalid|missing)|\/login\b|unauthori[sz]ed|authentication (required|failed)/i;
// Gemini also says to check the billing details when a limit will pass in a minute. So those words do not count as out
// of credits.
const SPENT =
  /out of credits|spend(ing)? (cap|limit)|credit balance is too low|insufficient[ _](quota|credits?|balance|funds)|payment required|billing hard limit|^quota exceeded\. check your plan|exceeded your current quota(?![\s\S]*retry)/i;
const LIMIT =
  /rate.?limit|usage limit|hit your .*limit|too many requests|resource.exhausted|quota exceeded|exhausted your/i;
const OUTAGE =
  /overloaded|high demand|at capacity|stream disconnected|connection (error|dropped|refused|reset|closed|failed|lost)|(unable to|cannot|can't|could not) (connect|reach)|error sending request|fetch failed|socket (hang up|connection was closed)|network error|request timed out|service unavailable|bad gateway|internal server error|\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH)\b/i;
const STATUS = /(?:\b(?:status|HTTP|Error)\W{0,3}|^)([45]\d\d)\b/i;
const CLOCK =
  /(?:try again at|resets(?: at)?) (?:([a-z]{3})\w* (\d{1,2})\w*,? (?:\d{4} |at )?)?(\d{1,2})(?::(\d\d))? ?([ap]m)/i;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const LONGEST_WAIT_MS = 8 * 24 * HOUR;

/** When a limit is lifted, if its message says. The CLIs give times on this machine's clock. */
export function resetTime(message: string, now: number): number | undefined {
  const span = /(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)/i.exec(message)?.[1]?.trim();
  if (span && isDuration(span)) return now + milliseconds(span);
  const [, month, day, hour, minute = "0", half = ""] = CLOCK.exec(message) ?? [];
  if (!hour) return undefined;
  const time = new Date(now);
  if (month) time.setMonth(MONTHS.indexOf(month.toLowerCase()), Number(day));
  // The seconds are not given, so the whole minute is waited for.
  time.setHours((Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0), Number(minute) + 1, 0, 0);
  if (time.getTime() > now - HOUR) return time.getTime();
  return month ? time.setFullYear(time.getFullYear() + 1) : time.setDate(time.getDate() + 1);
}

export function wrongModel(named: string, used: string): Answer {
  const error = `it uses the model ${oneLine(used, 100)} in place of ${named}. Name a model that it has, and that your account may use.`;
  return { outcome: "failed", error, hitch: { cause: "wrong_model" } };
}

export interface ErrorFacts {
  status?: number | null;
  resetsAt?: number;
  worked?: boolean;
}

export function answerForError(
  error: string,
  { status, resetsAt, worked }: ErrorFacts = {},
  now: number = Date.now(),
): Answer {
  const code = status ?? Number(STATUS.exec(error)?.[1]);
  const wait = (hitch: ProviderProblem): Answer => ({ outcome: "rate_limited", error, hitch: { ...hitch, worked } });
  const limited = (): Answer => {
    const retry_ms = Math.min(LONGEST_WAIT_MS, (resetsAt ?? resetTime(error, now) ?? now) - now);
    return wait({ cause: "limit", ...(retry_ms > 0 && { retry_ms, until: new Date(now + retry_ms).toISOString() }) });
  };
  // A status outranks the wording: an outage's page may well mention /login. Providers send 429 for lack of credits too.
  if (code >= 500) return wait({ cause: "outage" });
  if (code === 402) return wait({ cause: "spent" });
  if (code === 429) return SPENT.test(error) ? wait({ cause: "spent" }) : limited();
  if (LOGIN_CLASH.test(error)) return wait({ cause: "login_clash" });
  if (LOGIN_EXPIRED.test(error)) return { outcome: "login_failed", error, hitch: { cause: "login_expired" } };
  if (code === 401 || LOGIN_REFUSED.test(error)) return { outcome: "login_failed", error };
  if (SPENT.test(error)) return wait({ cause: "spent" });
  if (LIMIT.test(error)) return limited();
  return OUTAGE.test(error) ? wait({ cause: "outage" }) : { outcome: "failed", error };
}
