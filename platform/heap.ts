import { setFlagsFromString } from "node:v8";

/** V8 lets its heap grow to four times what is in use before it collects. A long night's state makes that costly. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=25");
}
