import type { Settings } from "../../settings/settings.ts";
import { projectIn } from "./project.ts";
import { suiteOf } from "./project-suite.ts";
import { projectTests } from "./project-tests.ts";

export interface ProjectSettings {
  settings: Partial<Settings>;
  /** What was found, in a sentence each. */
  notes: string[];
  hasEvaluator: boolean;
}

/** What `pfc init` can tell from the project's files. `own` has the settings that the owner gave. */
export async function projectSettings(dir: string, own: Record<string, unknown>): Promise<ProjectSettings> {
  const project = await projectIn(dir);
  const named = own.eval !== undefined || own.time !== undefined;
  const suite = named ? undefined : suiteOf(project);
  const hasEvaluator = named || suite !== undefined;
  // Only the git-pr flow takes a check with no evaluator.
  const wantsTests = own.check === undefined && (hasEvaluator || (own.flow ?? "git-pr") === "git-pr");
  const tests = wantsTests ? projectTests(project) : undefined;
  const link = [...new Set([tests, suite].flatMap((found) => found?.settings.link ?? []))];
  const notes = [
    suite && `This project has benchmarks for ${suite.tool}. The score is the geometric mean of their results.`,
    tests && `Every change must pass the project's tests, which run with ${tests.tool}.`,
    wantsTests && !tests && "pfc found no tests. If the project has any, name their command under check.",
  ];
  return {
    settings: {
      ...tests?.settings,
      ...(suite && { goal: "min", ...suite.settings }),
      ...(link.length > 0 && { link }),
    },
    notes: notes.filter((note) => typeof note === "string"),
    hasEvaluator,
  };
}
