/** An SVG as a drawing program might save it: indented, commented, and with padded numbers. */
export function drawing(seed) {
  const shapes = Array.from({ length: 20 }, (_, index) => {
    const [x, y, r] = [3, 5, 7].map((step) => ((((seed + index) * step) % 97) / 4).toFixed(4));
    return `    <!-- shape ${index} -->\n    <circle  cx="${x}"  cy="${y}"  r="${r}" ></circle>`;
  });
  return `<svg viewBox="0 0 25 25">\n  <g>\n${shapes.join("\n")}\n  </g>\n</svg>\n`;
}
