import type { Git } from "../../platform/git/git.ts";
import { UsageError } from "../../text/errors.ts";
import type { IndexFile } from "./index-file.ts";
import { Question } from "./schema.ts";
import { best, search, show } from "./search.ts";
import { bestText, foundText, shownText } from "./text.ts";

/** The answer to `pfc history`, as data and as text. */
export async function answer(index: IndexFile, git: Git, asked: unknown): Promise<{ data: unknown; text: string }> {
  const { data: question, error } = Question.safeParse(asked);
  if (!question)
    throw new UsageError(`${error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ")}.`);
  const both = <T>(data: T, asText: (data: T) => string): { data: T; text: string } => ({ data, text: asText(data) });
  if (question.show !== undefined) return both(await show(index, git, question.show), shownText);
  return question.best === undefined
    ? both(search(index, question), foundText)
    : both(best(index, question.best), bestText);
}
