/** Labels in full, with as many digits as it takes to tell the ticks apart. */
export function axisLabels(ticks: (number | null)[]): string[] {
  const sizes = ticks.flatMap((tick) => (tick ? [Math.abs(tick)] : []));
  const plain = Math.max(...sizes) < 1e12 && Math.min(...sizes) >= 1e-6;
  const format = new Intl.NumberFormat("en", {
    notation: plain ? "standard" : "scientific",
    maximumSignificantDigits: 12,
  });
  return ticks.map((tick) => (tick === null ? "" : format.format(tick + 0)));
}

/** The width in pixels that an axis needs for its labels, tick marks included. */
export function axisWidth(labels: string[] | null): number {
  return 24 + 7.5 * Math.max(2, ...(labels ?? []).map((label) => label.length));
}
