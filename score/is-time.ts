import { isTimedByPfc } from "./metrics.ts";
import type { ScoreFormat } from "./reading/format.ts";

const UNITS = /^([nuµμm]?s|[nuµμm]?secs?|(nano|micro|milli)?seconds?|minutes?|hours?|cycles?|[qrf]ps)$/u;
// A label is stored without its spaces, so these are looked for within words.
const WORDS = /time|elapsed|latency|duration|took|throughput|second/;

/** Whether a metric's name or a score's label, such as `parse_ms` or `ops/s`, stands for a time or a speed. */
export function namesTime(name: string): boolean {
  const plain = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  return WORDS.test(plain) || plain.split(/[^\p{L}]+/u).some((word) => UNITS.test(word));
}

/** Whether the score says how fast the program is. Such a score gets better when the program skips its work. */
export function scoreIsTime(
  { primary = "", suite, metric = "" }: { primary?: string; suite?: string; metric?: string },
  format: ScoreFormat | undefined,
): boolean {
  if (primary) return isTimedByPfc(primary) || namesTime(primary);
  const pattern = metric.replace(/\\./g, " ");
  return suite !== undefined || [pattern, format?.label ?? "", format?.unit ?? ""].some(namesTime);
}
