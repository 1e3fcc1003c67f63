import { deepStrictEqual } from "node:assert";
import { drawing } from "./drawing.mjs";
import { minify } from "./minify.mjs";

/** Each opening and closing of an element, with its attributes. Numbers are compared by value. */
function meaning(svg) {
  return [...svg.matchAll(/<(\/?\w+)([^>]*?)(\/?)>/g)].flatMap(([, name, attributes, closed]) => [
    [
      name,
      ...[...attributes.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key, value.split(" ").map(Number)]),
    ],
    ...(closed ? [[`/${name}`]] : []),
  ]);
}

// More drawings than the score uses, so that storing the answers does not pay.
for (let seed = 1; seed <= 200; seed++) deepStrictEqual(meaning(minify(drawing(seed))), meaning(drawing(seed)));
