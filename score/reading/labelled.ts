import { isTakenByPfc } from "../metrics.ts";
import { type Comma, KNOWN_UNIT, NUMBER, normal, toNumber } from "./numbers.ts";

// Lines such as `val_loss: 0.99`, which give one number a name.

const LONGEST_LINE = 400;
const WITH_SIGN = /^(\p{L}[\p{L}\d_ ./@()-]{0,79}?) *[:=]\s*(.*)$/u;
const WITH_SPACE = /^(\p{L}[\p{L}\d_./@-]{0,79})\s+(.*)$/u;
/** A number, its unit, and perhaps a spread or a remark in brackets. */
const VALUE = new RegExp(
  `^(${NUMBER.source}|[-+]?(?:nan|inf|infinity)\\b)\\s*([\\p{L}%×/]*)[.,;]?(?:\\s*(?:±|\\+/-).*|\\s+\\(.*\\))?$`,
  "iu",
);

export interface Labelled {
  line: string;
  /** The number, or why the label's last line has none that can be read. */
  value: number | string;
  unit: string;
  /** How many lines have this label. */
  times: number;
}

/** Each label with its last line. */
export function labelledIn(lines: string[], comma: Comma | undefined): Map<string, Labelled> {
  const found = new Map<string, Labelled>();
  for (const line of lines.flatMap((one) => (one.length < LONGEST_LINE ? [one.trim()] : []))) {
    const signed = WITH_SIGN.exec(line);
    const [, name = "", rest = ""] = signed ?? WITH_SPACE.exec(line) ?? [];
    // "run 3: 12 ms" is one of a series, and names nothing.
    if (!name || /^METRIC\s/i.test(line) || isTakenByPfc(name) || name.search(NUMBER) >= 0) continue;
    const [, number, unit = ""] = VALUE.exec(rest) ?? [];
    const times = (found.get(name)?.times ?? 0) + 1;
    // Without a colon, "loaded 3 files" is a sentence.
    if (number && (signed || !unit || KNOWN_UNIT.test(unit)))
      found.set(name, { line, value: toNumber(number, comma), unit: normal(unit), times });
    // After "loss: diverged", an earlier loss must not pass for the result.
    else if (signed && times > 1) found.set(name, { line, value: "that is not one number.", unit: "", times });
  }
  return found;
}
