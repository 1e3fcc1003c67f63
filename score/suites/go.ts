import type { Reader, Row } from "./reader.ts";

const RESULT = /(?:^|\t) *\d+\t((?:\s*[\d.e+-]+ \S+)+)\s*$/;

/** Go ends each name with its number of processors, unless that is 1. With `-cpu 1,2` the endings differ, and stay. */
function withoutProcessors(rows: Row[], known: Set<string>): Row[] {
  const endings = new Set(rows.filter((row) => !row.failure).map(({ name }) => /-\d+$/.exec(name)?.[0]));
  if (endings.size > 1) return rows;
  const cut = (name = ""): string => (known.has(name) ? name : name.replace(/-\d+$/, ""));
  return rows.map((row) => ({ ...row, name: cut(row.name), longName: cut(row.longName) }));
}

export const go: Reader = {
  title: "go test -bench",
  lastLine: /^(ok|\?)\s/,
  rows({ lines }, known): Row[] {
    const rows: Row[] = [];
    let [pkg, name] = ["", ""];
    for (const line of lines) {
      pkg = /^pkg: (\S+)/.exec(line)?.[1] ?? pkg;
      const failed = /^\s*--- FAIL: (Benchmark\S*)/.exec(line)?.[1];
      if (failed) rows.push({ name: failed, longName: `${pkg}.${failed}`, failure: "go test reports FAIL" });
      // What a benchmark prints can stand between its name and its figures.
      name = /^(Benchmark\S*) *\t/.exec(line)?.[1] ?? name;
      const figures = name && line.length < 4096 ? RESULT.exec(line)?.[1] : undefined;
      if (!figures) continue;
      const { "ns/op": time_ns = 0, ...more } = Object.fromEntries(
        [...figures.matchAll(/(\S+) (\S+)/g)].map(([, value, unit = ""]) => [unit, Number(value)]),
      );
      rows.push({ name, longName: `${pkg}.${name}`, time_ns, more });
      name = "";
    }
    return withoutProcessors(rows, known);
  },
};
