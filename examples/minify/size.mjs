import { drawing } from "./drawing.mjs";
import { minify } from "./minify.mjs";

const sizes = [1, 2, 3, 4, 5].map((seed) => Buffer.byteLength(minify(drawing(seed))));
console.log(`${sizes.reduce((sum, size) => sum + size)} bytes`);
