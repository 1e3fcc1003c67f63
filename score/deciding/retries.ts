// When a command that failed is run again, and when its failure stands.

const PASSES_PER_FAILURE = 3;
const MOST_PASSES = 12;

/** Whether to give up on a command. `failed` has an entry for each of its runs so far, the last of which failed. */
export function failureStands(failed: boolean[]): boolean {
  const failures = failed.filter(Boolean).length;
  // A long comparison on a flaky machine will see two failures by chance. So they must also be over a third of the
  // runs, or three in a row.
  return failures >= 2 && (3 * failures > failed.length || failed.slice(-3).every(Boolean));
}

/**
 * How often in a row `check` must pass after it has failed. A single retry would let through code that fails half the
 * time.
 */
export function passesOwed(failures: number): number {
  return Math.min(MOST_PASSES, Math.max(1, PASSES_PER_FAILURE * failures));
}
