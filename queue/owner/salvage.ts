// Which steps of main can stay, once main has turned out to differ from the baseline.

export interface Trying<Step> {
  /** `tree` with those steps made on it, or undefined if they do not apply there. */
  apply(tree: string, steps: Step[]): Promise<string | undefined>;
  /** `broken` is a tree that fails its setup or its check, as when a step lacks one that it builds on. */
  test(tree: string): Promise<"same" | "differs" | "broken">;
}

export interface Salvaged<Step> {
  tree: string;
  /** The steps that bring a difference, and those that cannot stay without them. */
  wrong: Step[];
  lost: Step[];
}

/** Makes `steps` again on `tree`, in order, and leaves out each that brings the difference. It finds those by halving. */
export async function salvage<Step>(tree: string, steps: Step[], trying: Trying<Step>): Promise<Salvaged<Step>> {
  const whole = await trying.apply(tree, steps);
  const found = whole === tree ? "same" : whole === undefined ? "broken" : await trying.test(whole);
  if (whole !== undefined && found === "same") return { tree: whole, wrong: [], lost: [] };
  if (steps.length === 1)
    return found === "differs" ? { tree, wrong: steps, lost: [] } : { tree, wrong: [], lost: steps };
  const half = Math.ceil(steps.length / 2);
  const early = await salvage(tree, steps.slice(0, half), trying);
  const late = await salvage(early.tree, steps.slice(half), trying);
  return { tree: late.tree, wrong: [...early.wrong, ...late.wrong], lost: [...early.lost, ...late.lost] };
}
