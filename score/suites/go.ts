import { groupBy, numbered, type Reader, type Row } from "./reader.ts";

const FIGURES = "\\d+\\s((?:\\s*[\\d.e+-]+ \\S+)+)\\s*$";
const RESULT = new RegExp(`(?:^Benchmark\\S*\\s+|^ *|\\t *)${FIGURES}`);

/** Go ends each name with its number of processors, unless that is 1. With `-cpu 1,2` the endings differ, and stay. */
function withoutProcessors(rows: Row[], known: Set<string>): (name?: string) => string {
  const cut = (name = ""): string => name.replace(/-\d+$/, "");
  const whole = (name = ""): string => name;
  const endings = new Set(rows.filter((row) => !row.failure).map(({ name }) => /-\d+$/.exec(name)?.[0]));
  const fits = (naming: typeof cut): number =>
    rows.filter(({ name, longName }) => known.has(naming(name)) || known.has(naming(longName))).length;
  return endings.size > 1 || fits(whole) > fits(cut) ? whole : cut;
}

/**
 * With `-cpu 1,2`, `keys-2` is both `keys` on two processors and a benchmark of that name on one. `-count` repeats every
 * benchmark of a package equally often, so a name that has more rows than the others stands for several.
 */
function apart(rows: Row[]): Row[] {
  const sound = rows.filter(({ failure }) => !failure);
  const counts = [...groupBy(sound, ({ name }) => name).values()].map(({ length }) => length);
  return numbered(rows, Math.min(...new Set(counts)));
}

export const go: Reader = {
  title: "go test -bench",
  lastLine: /^(ok|\?)\s/,
  repeats: true,
  rows({ lines, strict }, known): Row[] {
    let rows: Row[] = [];
    const packages = [rows];
    let [pkg, name] = ["", ""];
    for (const line of lines) {
      if (line.startsWith("pkg: ")) {
        rows = [];
        packages.push(rows);
      }
      pkg = /^pkg: (\S+)/.exec(line)?.[1] ?? pkg;
      const failed = /^\s*--- FAIL: (Benchmark\S*)/.exec(line)?.[1];
      if (failed) rows.push({ name: failed, longName: `${pkg}.${failed}`, failure: "go test reports FAIL" });
      // What a benchmark prints can stand between its name and its figures.
      name = /^(Benchmark\S*)(?: *\t| +\d+ +[\d.]+ ns\/op)/.exec(line)?.[1] ?? name;
      const figures = name && RESULT.exec(line)?.[1];
      if (!figures) continue;
      const { "ns/op": time_ns = 0, ...more } = Object.fromEntries(
        [...figures.matchAll(/(\S+) (\S+)/g)].map(([, value, unit = ""]) => [unit, Number(value)]),
      );
      rows.push({ name, longName: `${pkg}.${name}`, time_ns, more });
      name = "";
    }
    const naming = withoutProcessors(packages.flat(), known);
    return packages
      .map((own) => own.map((row) => ({ ...row, name: naming(row.name), longName: naming(row.longName) })))
      .flatMap((own) => (strict ? apart(own) : own));
  },
};
