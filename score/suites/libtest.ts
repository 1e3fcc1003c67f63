import { grouped, nanoseconds, type Reader, type Row } from "./reader.ts";

/** Rust's own `#[bench]`. The bencher crate prints the same lines, and so does criterion with `--output-format bencher`. */
export const libtest: Reader = {
  title: "cargo bench",
  rows({ lines }): Row[] {
    const rows: Row[] = [];
    let name = "";
    for (const line of lines) {
      // What a benchmark prints can stand between its name and its figures.
      name = (line.startsWith("test ") && /^test (.*?\S) +\.\.\. /.exec(line)?.[1]) || name;
      const [, time, unit = "", rate] =
        (name && /\bbench: +([\d,.]+) (\S+) \(\+\/- \S+\)(?: = (\d+) MB\/s)?/.exec(line)) || [];
      const more = rate ? { "MB/s": Number(rate) } : undefined;
      if (time) rows.push({ name, time_ns: nanoseconds(grouped(time), unit.replace("/iter", "")), more });
      else if (name && line.endsWith(" ... FAILED")) rows.push({ name, failure: "cargo bench reports FAILED" });
    }
    // Failures alone may be those of `cargo test`.
    return rows.some(({ failure }) => !failure) ? rows : [];
  },
};
