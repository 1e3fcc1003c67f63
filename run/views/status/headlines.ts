import { percent, showScore } from "../../../score/gain.ts";
import { showChange, worseWord } from "../../../score/show-workloads.ts";
import { count, listSome, oneLine, short } from "../../../text/words.ts";
import { behaviourOf } from "../../judging/same.ts";
import { showMove } from "../../lookups.ts";
import { isUnsettled } from "../../refusal-cause.ts";
import type { State } from "../../state.ts";
import { flaggedMerges, standingFlags } from "../figures/evidence.ts";
import { someOf, type Workloads, workloadsOfMain } from "../figures/workloads.ts";
import { isTakenOutByPfc, nameOf } from "../report/merges.ts";
import type { Line, Status } from "./status-schema.ts";

// The lines that answer "can I take this?". The status, the report and the dashboard all open with them.

type Figures = Omit<Status, "headline">;
type Said = [text: string, tone?: Line["tone"]] | false | undefined | null;

export function countsOf(state: State): Status["counts"] {
  const { moves, removed, decided, ready } = state;
  const wins = moves.filter(({ how }) => how !== "adoption");
  const gone = wins.filter(({ commit }) => (removed.get(commit)?.how ?? "displaced") !== "displaced");
  const by_pfc = gone.filter(({ commit }) => isTakenOutByPfc(state, commit)).length;
  const refusals = decided.filter((pr) => pr.state === "refused");
  const undecided = refusals.filter(({ cause }) => isUnsettled(cause)).length;
  return {
    merged: wins.length - gone.length,
    taken_out_by_owner: gone.length - by_pfc,
    taken_out_by_pfc: by_pfc,
    refused: refusals.length - undecided,
    undecided,
    waiting: ready.size,
  };
}

function countsText({ counts, state }: Figures): string {
  const { merged, taken_out_by_owner, taken_out_by_pfc, refused, undecided, waiting } = counts;
  if (Object.values(counts).every((amount) => amount === 0)) return "";
  const parts = [
    count(merged, "merge"),
    taken_out_by_owner > 0 && `${taken_out_by_owner} taken out by you`,
    taken_out_by_pfc > 0 && `${taken_out_by_pfc} taken out by pfc`,
    `${refused} refused`,
    undecided > 0 && `${undecided} undecided`,
    waiting > 0 && `${waiting} ${state === "ended" ? "left waiting" : "waiting"}`,
  ];
  return ` ${parts.filter(Boolean).join(", ")}.`;
}

function scoreSaid(figures: Figures): Said {
  const { goal, result, rescored } = figures;
  if (!result) return goal && [figures.state === "ended" ? "Nothing was measured." : "Measuring the baseline."];
  const when = rescored ? `when the evaluator changed (${short(rescored.commit)})` : "at the baseline";
  const scores =
    result.before === null
      ? `Main against ${rescored ? "the evaluator's last change" : "the baseline"}`
      : `Score: ${showScore(result.before)} ${when}, ${showScore(result.score)} at best`;
  return [`${scores}: ${result.text}.${countsText(figures)}`];
}

function holdoutSaid({ holdout }: Figures): Said {
  if (!holdout) return undefined;
  const { baseline, main, result } = holdout;
  const tone = (result?.gain ?? 0) < 0 ? "bad" : undefined;
  if (result?.before === null) return [`Holdout: ${result.text}.`, tone];
  const change = result ? `: ${result.text}` : "";
  return [`Holdout: ${showScore(baseline)} at the start, ${showScore(main)} on main${change}.`, tone];
}

function behaviourSaid(state: State): Said {
  const behaviour = behaviourOf(state);
  if (!behaviour)
    return (
      standingFlags(state).some(({ code }) => code === "behaviour_unchecked") && [
        "Behaviour: nothing compared what the program does with what it did. The setting same would.",
        "warn",
      ]
    );
  const { is_baseline, inputs, timed_runs, left_out, differs } = behaviour;
  if (differs)
    return [`Do not take this result: on seed ${differs.seed}, main behaves differently from the baseline.`, "bad"];
  if (is_baseline) return undefined;
  const compared = [inputs > 0 && count(inputs, "input"), timed_runs > 0 && count(timed_runs, "timed run")];
  if (!compared.some(Boolean)) return ["Behaviour: today's main has not been compared with the baseline.", "warn"];
  const rest = left_out > 0 ? ` ${percent(left_out)} of the output varies on the baseline too, and was left out.` : "";
  return [`Behaviour: the same as the baseline's on ${compared.filter(Boolean).join(" and ")}.${rest}`];
}

function takenOutSaid(state: State): Said[] {
  return (behaviourOf(state)?.taken_out ?? []).map(({ owner }) => {
    const { commits = [], reason = "" } = owner?.reverts ?? {};
    const steps = state.moves.filter(({ commit }) => commits.includes(commit)).map(showMove);
    return [`pfc took ${listSome(steps)} out of main again: ${oneLine(reason, 300)}`, "warn"];
  });
}

/** As in "2 of 30 workloads got slower: parse +30%, render +4%". */
export function worseText({ rows, total, worse }: Workloads): string | undefined {
  const named = rows.filter((row) => row.worse).slice(0, 5);
  if (!named[0]) return undefined;
  const list = named.map(({ name, change }) => `${oneLine(name, 80)} ${showChange(change)}`.trim()).join(", ");
  const more = worse > named.length ? ` and ${worse - named.length} more` : "";
  return `${worse} of ${count(total, "workload")} got ${worseWord(named[0])}: ${list}${more}`;
}

function workloadsSaid(state: State, { result }: Figures): Said {
  const workloads = someOf(state.moves.length > 0 ? workloadsOfMain(state) : [], 1, 5);
  const [first, worse] = [workloads.rows[0], worseText(workloads)];
  const caveat = result?.before === null ? ", going by runs at different times" : "";
  return first && (worse ? [`${worse}${caveat}.`, "bad"] : [`No workload got ${worseWord(first)}${caveat}.`]);
}

function readFirstSaid(state: State, { counts }: Figures): Said {
  const flagged = flaggedMerges(state).map(nameOf);
  return flagged.length > 0
    ? [`Read first: ${listSome(flagged)} (flagged).`, "warn"]
    : counts.merged > 0 && ["No merge is flagged."];
}

export function headlineOf(state: State, figures: Figures): Line[] {
  const said: Partial<Record<Line["code"], Said[]>> = {
    score: [scoreSaid(figures)],
    holdout: [holdoutSaid(figures)],
    guard: figures.guards.map(({ guard, holds, text }) => [
      `Guard ${oneLine(guard)} ${holds ? "holds" : "is broken"}: ${oneLine(text)}.`,
      holds ? undefined : "bad",
    ]),
    behaviour: [behaviourSaid(state)],
    taken_out: takenOutSaid(state),
    workloads: [workloadsSaid(state, figures)],
    read_first: [readFirstSaid(state, figures)],
    prepared: [state.prepared && [`An agent wrote the evaluator, in .pfc/: ${oneLine(state.prepared.summary, 300)}`]],
  };
  return Object.entries(said).flatMap(([code, all]) =>
    all.flatMap((one) => (one ? [{ code: code as Line["code"], text: one[0], tone: one[1] ?? null }] : [])),
  );
}
