import { compareExactly } from "../../receipts/compare.ts";
import { agree, beats, mean } from "../../receipts/gain.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Predicate, ReceiptKind } from "../../receipts/statement.ts";
import type { EvaluationPurpose } from "../../run/events.ts";
import type { Sampling } from "../../run/orders.ts";
import { isGated } from "../../run/settings.ts";
import type { Evaluation, State } from "../../run/state.ts";

const CALIBRATION_RUNS = 2;

export const KINDS: Record<EvaluationPurpose, ReceiptKind> = {
  baseline: "baseline",
  calibration: "calibration",
  lane: "measurement",
  merge: "measurement",
  score: "measurement",
  adoption: "adoption",
  custom: "custom",
};

export function samplingFor(state: State, { repeats }: Policy, { purpose, against }: Evaluation): Sampling {
  if (purpose === "merge" && against) return { kind: "compare", main: against.commit };
  if (purpose === "calibration" || (purpose === "adoption" && repeats === "auto"))
    return { kind: "repeat", times: CALIBRATION_RUNS };
  if (repeats !== "auto") return { kind: "repeat", times: purpose === "lane" || purpose === "custom" ? 1 : repeats };
  const contends = (purpose === "lane" || purpose === "merge") && isGated(state.settings) && state.noise === "none";
  // A change can bring randomness with it, so a winner is measured once more.
  return contends && state.main.score !== null
    ? { kind: "confirm", main: state.main.score }
    : { kind: "repeat", times: 1 };
}

/** The verdict against the current main that `samples` carry alone, if they are free of noise. */
export function exactVerdict(state: State, samples: number[]): Pick<Predicate, "main" | "verdict"> | undefined {
  const { policy, main, noise, settings } = state;
  if (
    !policy ||
    main.score === null ||
    !isGated(settings) ||
    noise !== "none" ||
    samples.length === 0 ||
    !agree(samples)
  )
    return undefined;
  const score = mean(samples);
  if (policy.repeats === "auto" && samples.length < 2 && beats(policy, score, main.score)) return undefined;
  return { main: { ...main, score: main.score, samples: [] }, verdict: compareExactly(policy, score, main.score) };
}
