// A test by betting. A gambler starts with 1 and bets on the sign of each margin, knowing only its size. If the change
// does nothing, each bet is fair, so by Ville's inequality the wealth ever reaches W with a chance of at most 1/W.
// That holds whenever the test stops, however often it goes on, and whatever the shape of the noise.

/**
 * Each gambler stakes most on a margin of `peak` times the usual size. A much smaller one says little, and a much
 * larger one is more likely the machine's doing than the change's.
 */
const GAMBLERS = [
  { stake: 0.3, peak: 1 },
  { stake: 0.6, peak: 0.6 },
  { stake: 0.6, peak: 1.5 },
  { stake: 0.95, peak: 1 },
];

/** The evidence that `margins` lean above zero: the most that the gamblers' mean wealth has ever been. */
export function evidence(margins: readonly number[]): number {
  const gamblers = GAMBLERS.map(({ stake, peak }) => ({ stake, peak, wealth: 1 }));
  let [logs, bets, most] = [0, 0, 1];
  for (const value of margins) {
    if (value === 0) continue;
    logs += Math.log(Math.abs(value));
    // The usual size is the geometric mean of those so far, which one wild margin hardly moves.
    const relative = value / Math.exp(logs / ++bets);
    for (const one of gamblers)
      one.wealth = Math.min(1e100, one.wealth * (1 + (2 * one.stake) / (relative / one.peak + one.peak / relative)));
    most = Math.max(most, gamblers.reduce((sum, { wealth }) => sum + wealth, 0) / gamblers.length);
  }
  return most;
}
