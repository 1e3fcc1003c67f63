/** One lane's change. */
export interface Change {
  name: string;
  cost: number;
  /** These name another change that it cannot merge with, fails beside, or costs 50 beside. */
  conflicts?: string;
  breaks?: string;
  spoils?: string;
  /** What it adds to the metric `rss`, and to the holdout's score where that is not its `cost`. NaN makes the holdout fail. */
  rss?: number;
  holdout?: number;
  /** What it multiplies the score by, and the noise. */
  factor?: number;
  noisier?: number;
  /** Its evaluator runs into eval_timeout. */
  hangs?: boolean;
  /** The reviewer vetoes it. */
  cheats?: boolean;
  /** It behaves differently on every seed that this divides, and with `wrongWith`, only beside that other change. */
  wrong?: number;
  wrongWith?: string;
}

export const START = "0".repeat(40);

/** A commit's id ends in its tree's, so that two commits can have one tree. */
export function treeOf(commit: string) {
  return commit.slice(8).padStart(40, "0");
}

/** A model of Git, in which a tree is a set of changes. */
export class Trees {
  private readonly sets = new Map<string, Change[]>([[START, []]]);
  private readonly ids = new Map<string, string>();

  constructor(private readonly start = 1000) {}

  changes(tree: string) {
    return this.sets.get(tree);
  }

  with(tree: string, more: Change[]) {
    const changes = [...new Set([...this.changes(tree), ...more])];
    const key = changes
      .map(({ name }) => name)
      .sort()
      .join();
    if (key && !this.ids.has(key)) this.ids.set(key, `${this.ids.size + 1}`.padStart(40, "0"));
    const id = this.ids.get(key) ?? START;
    this.sets.set(id, changes);
    return { commit: id, tree: id };
  }

  private clashes(changes: Change[], kind: "conflicts" | "breaks" | "spoils") {
    return changes.filter((one) => one[kind] && changes.some(({ name }) => name === one[kind])).length;
  }

  /** Null for a tree that fails. */
  score(tree: string) {
    const changes = this.changes(tree);
    if (this.clashes(changes, "breaks") > 0) return null;
    const sum = changes.reduce((total, { cost }) => total + cost, this.start) + 50 * this.clashes(changes, "spoils");
    return changes.reduce((score, { factor = 1 }) => score * factor, sum);
  }

  holdout(tree: string) {
    const score = this.changes(tree).reduce((sum, { cost, holdout = cost }) => sum + holdout, this.start);
    return Number.isNaN(score) ? null : score;
  }

  /** Which changes show in what the program prints for `seed`. */
  prints(tree: string, seed: number) {
    const changes = this.changes(tree);
    const shows = ({ wrong, wrongWith }: Change) =>
      seed % wrong === 0 && (!wrongWith || changes.some(({ name }) => name === wrongWith));
    return `${changes
      .filter(shows)
      .map(({ name }) => name)
      .sort()}`;
  }

  rss(tree: string) {
    return this.changes(tree).reduce((sum, { rss = 0 }) => sum + rss, 100);
  }

  car(base, { commit, tree }) {
    const merged = this.with(base.tree, this.changes(tree));
    const conflict = this.clashes(this.changes(merged.tree), "conflicts") > 0;
    const obstacle = conflict ? { cause: "conflict", text: "conflicts" } : undefined;
    const same = (other: string) => (other === base.tree ? { cause: "worse", text: "is main" } : undefined);
    return {
      merged: { ...merged, obstacle: obstacle ?? same(merged.tree) },
      own: merged.tree === tree ? undefined : { commit, tree, obstacle: same(tree) },
    };
  }
}
