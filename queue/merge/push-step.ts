import { MAIN_REF } from "../../platform/git/ref-names.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Measurement, Move } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { inert } from "../../text/forge-text.ts";
import { printable } from "../../text/words.ts";
import { DISPLACES } from "./main-line.ts";
import type { Pulls } from "./pulls.ts";

export interface NewStep {
  main: Revision;
  /** The pull request's head or the owner's commit, which becomes the second parent. */
  head?: string;
  measurement: Measurement;
  message: string;
  lost: Move[];
}

/** Indented, so that nobody's words can pass for a trailer. */
export function quoted(text: string): string {
  return printable(text).replace(/^(?=.)/gm, "  ");
}

/** Pushes one step of main, through the same hook as anyone. Undefined if another push took main first. */
export async function pushStep({ git, state }: Runtime, pulls: Pulls, step: NewStep): Promise<Move | undefined> {
  const { main, head, measurement, message, lost } = step;
  const trailers = [`Pfc-Receipt: ${measurement.receipt}`, ...lost.map(({ commit }) => `${DISPLACES}: ${commit}`)];
  const parents = head ? [main.commit, head] : [main.commit];
  // Main's commits reach the user's forge, where "#3" would mean another pull request.
  const commit = await git.commitTree(measurement.tree, parents, `${inert(message)}\n\n${trailers.join("\n")}\n`);
  const { stderr } = await git.attempt(["push", "--quiet", ".", `${commit}:${MAIN_REF}`]);
  if (state.main.commit === main.commit) await pulls.sync();
  if (state.main.commit === main.commit) throw new Error(`the push to main failed: ${stderr}`);
  return state.moves.findLast((move) => move.commit === commit);
}
