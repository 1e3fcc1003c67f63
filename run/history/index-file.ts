import type Database from "libsql";
import * as z from "zod";
import { openDatabase } from "../../platform/sqlite.ts";
import { MOST_WORKLOADS } from "../../score/patterns.ts";
import type { Metrics } from "../../score/schemas.ts";
import { HistoryEntry, Indexed, LOST } from "./schema.ts";
import { indexable, tag } from "./words.ts";

const TABLES = `
CREATE TABLE IF NOT EXISTS progress (json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, id TEXT UNIQUE, head TEXT, measured_at INTEGER, json TEXT);
CREATE INDEX IF NOT EXISTS by_head ON entries (head);
CREATE TABLE IF NOT EXISTS metrics (entry INTEGER, name TEXT, value REAL, PRIMARY KEY (entry, name)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_value ON metrics (name, value);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
  title, body, files, tags, content = '', contentless_delete = 1,
  tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
)`;

const MOST_METRIC_NAMES = 100 + MOST_WORKLOADS;
const Texts = z.array(z.tuple([z.string()]));
const Stored = z.array(z.tuple([z.number(), z.string()]));

/** An entry, with the event at which it was scored, and with its workloads' values, which only `--best` uses. */
export type Dated = Omit<HistoryEntry, "other_policy"> & { seq: number; table?: () => Metrics };

/** The history's SQLite file. A run's own entries can be made again from its journal; those that it inherited cannot. */
export class IndexFile {
  readonly db: Database.Database;

  constructor(path: string) {
    this.db = openDatabase(path);
    this.db.exec(TABLES);
  }

  progress(): Indexed {
    const [row] = Texts.parse(this.db.prepare("SELECT json FROM progress").raw().all([]));
    return row ? Indexed.parse(JSON.parse(row[0])) : { seq: 0, since: 0, metrics: [] };
  }

  /** The entries that `rest`, which follows `FROM entries`, selects. */
  select(rest: string, ...values: (string | number)[]): HistoryEntry[] {
    const [since] = z
      .tuple([z.number()])
      .parse(this.db.prepare("SELECT coalesce(max(json ->> 'since'), 0) FROM progress").raw().get([]));
    const rows = Stored.parse(this.db.prepare(`SELECT measured_at, json FROM entries ${rest}`).raw().all(values));
    return rows.map(([seq, json]) => HistoryEntry.parse({ ...JSON.parse(json), other_policy: seq < since }));
  }

  metricOf(id: string, metric: string): number {
    const row = this.db
      .prepare("SELECT value FROM metrics JOIN entries ON entry = number WHERE id = ? AND name = ?")
      .raw()
      .get([id, metric]);
    return z.tuple([z.number()]).parse(row)[0];
  }

  /** Adds or replaces entries, unless another process has got further meanwhile. */
  write(entries: Dated[], progress: Indexed): void {
    const store = this.db.prepare(
      "INSERT INTO entries (id, head, measured_at, json) VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET (head, measured_at, json) = (excluded.head, excluded.measured_at, excluded.json)",
    );
    const number = "(SELECT number FROM entries WHERE id = ?1)";
    const index = this.db.prepare(
      `INSERT OR REPLACE INTO words (rowid, title, body, files, tags) VALUES (${number}, ?2, ?3, ?4, ?5)`,
    );
    const forget = this.db.prepare(`DELETE FROM metrics WHERE entry = ${number}`);
    const rank = this.db.prepare(`INSERT INTO metrics SELECT ${number}, key, value FROM json_each(?2)`);
    this.db
      .transaction(() => {
        const earlier = this.progress();
        if (earlier.seq > progress.seq) return;
        for (const { seq, table, ...entry } of entries) {
          const { id, kind, commit, title, verdict, details, files, lane, outcome, score, metrics } = entry;
          const groups = [
            outcome,
            ...(LOST.includes(outcome) ? ["lost"] : []),
            ...(kind === "pr" && details.State === "refused" ? ["refused"] : []),
          ];
          const tags = [tag("lane", lane), ...groups.map((one) => tag("outcome", one))].join(" ");
          const body = [verdict, ...Object.values(details), ...Object.keys(metrics)].join("\n");
          store.run([id, kind === "report" ? "" : (commit ?? ""), seq, JSON.stringify(entry)]);
          index.run([id, indexable(title), indexable(body), indexable(files.join(" ")), tags]);
          forget.run([id]);
          if (score !== null) rank.run([id, JSON.stringify({ ...metrics, ...table?.(), score })]);
        }
        this.setProgress({
          ...progress,
          metrics: [...new Map([...earlier.metrics, ...progress.metrics])].slice(0, MOST_METRIC_NAMES),
        });
      })
      .immediate();
  }

  /** Makes this copy of the history of `run` the start of another run's. */
  handOver(run: string, otherPolicy: boolean): void {
    const { since, metrics } = this.progress();
    this.db
      .prepare("UPDATE entries SET id = ?1 || id, json = json_set(json, '$.id', ?1 || id) WHERE id NOT LIKE '%/%'")
      .run([`${run}/`]);
    this.db
      .prepare("UPDATE entries SET measured_at = iif(measured_at >= ?, 0, -1)")
      .run([otherPolicy ? Number.MAX_SAFE_INTEGER : since]);
    this.setProgress({ seq: 0, since: 0, metrics: otherPolicy ? [] : metrics });
  }

  private setProgress(progress: Indexed): void {
    this.db.prepare("INSERT OR REPLACE INTO progress (rowid, json) VALUES (1, ?)").run([JSON.stringify(progress)]);
  }
}
