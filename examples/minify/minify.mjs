export function minify(svg) {
  return svg.replace(/<!--.*?-->/gs, "").trim();
}
