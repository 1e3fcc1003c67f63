import { count, oneLine, printable, table } from "../../../text/words.ts";
import type { TrialResult } from "../../prepare/preparation.ts";
import type { State } from "../../state.ts";

const OUTCOMES: Record<string, string> = {
  differs: "refused, since it behaves differently",
  tests: "refused by the project's tests",
  crashes: "refused, since the evaluator fails on it",
  worse: "refused as no better",
  undecided: "refused, since it showed no gain",
  guard: "refused by a guard",
  holdout: "refused by the holdout",
  gave_up: "refused by a give_up rule",
  lands: "NOT refused",
};

export function trialText({ name, outcome }: Pick<TrialResult, "name" | "outcome">): string {
  return `${name} was ${OUTCOMES[outcome] ?? "not judged"}`;
}

/** What the preparer wrote, in the owner's terms. */
export function preparationText({ prepared, settings }: State): string {
  const { time, eval: command = "", goal, check, same, holdout } = settings;
  const { summary = "", trials = [] } = prepared ?? {};
  const rows = [
    [
      "Measured",
      time ? `how long \`${time}\` takes` : `\`${command}\`, where ${goal === "min" ? "lower" : "higher"} is better`,
    ],
    ["Tested", check && `\`${check}\` must pass`],
    ["Compared", same && `\`${same}\` must print what it prints on your code, on fresh inputs`],
    ["Held out", holdout && `\`${holdout}\`, whose inputs no lane sees`],
    [
      "Proved",
      trials.length > 0 && `the gate refused all of ${count(trials.length, "bad change")}, planted on purpose`,
    ],
  ].flatMap(([name, text]) => (text ? [[`${name}:`, oneLine(text, 400)]] : []));
  return `The evaluator is ready. ${printable(summary).slice(0, 3000)}\n${table(rows, "  ")}`;
}
