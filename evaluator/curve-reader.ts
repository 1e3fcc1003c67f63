import { StringDecoder } from "node:string_decoder";
import type { EvaluationOrder } from "../api/orders.ts";
import { CurveBuilder } from "../score/curves.ts";
import { GiveUp } from "../score/guards/give-up.ts";
import { assignmentsOf } from "../score/metrics.ts";
import type { Curves } from "../score/schemas.ts";
import { printable } from "../text/words.ts";

const LONGEST_LINE = 16_384;

/** Reads a running evaluator's stdout for the points of its curves. */
export class CurveReader {
  /** Why the run is hopeless, once it is. */
  gaveUp: string | undefined;
  private readonly decoder = new StringDecoder();
  private readonly builder: CurveBuilder;
  private readonly giveUp: GiveUp | undefined;
  private rest = "";

  constructor(wanted: string[], rules: EvaluationOrder["give_up"]) {
    this.builder = new CurveBuilder(wanted);
    this.giveUp = rules && new GiveUp(rules.rules, rules);
  }

  /** Returns whether `chunk` had a point in it. */
  write(chunk: Buffer | string): boolean {
    const lines = (this.rest + (typeof chunk === "string" ? chunk : this.decoder.write(chunk))).split(/[\r\n]+/);
    this.rest = lines.pop()?.slice(-LONGEST_LINE) ?? "";
    let found = false;
    for (const line of lines) {
      const pairs = !this.gaveUp && /step\s*=/.test(line) ? assignmentsOf(printable(line)) : [];
      const step = pairs.find(([name]) => name === "step")?.[1] ?? Number.NaN;
      for (const [name, value] of Number.isFinite(step) ? pairs : []) {
        if (name === "step") continue;
        this.builder.add(name, step, value);
        this.gaveUp ??= this.giveUp?.add(name, step, value);
        found = true;
      }
    }
    return found;
  }

  curves(): Curves | undefined {
    return this.builder.curves();
  }
}
