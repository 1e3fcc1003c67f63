import type Database from "libsql";
import * as z from "zod";
import { openDatabase } from "../../platform/sqlite.ts";
import { RunEvent } from "../events.ts";

const PAGE = 2000;
const Rows = z.array(z.tuple([z.number(), z.string()]));

/** The run's events, in order. An append is on disk before it returns. */
export class Journal {
  private readonly db: Database.Database;
  private readonly insert: Database.Statement;
  private readonly select: Database.Statement;

  constructor(path: string) {
    this.db = openDatabase(path);
    this.db.exec("CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL)");
    // One statement is one transaction, however many events it carries.
    this.insert = this.db.prepare("INSERT INTO events SELECT value ->> 'seq', value FROM json_each(?)");
    this.select = this.db.prepare("SELECT seq, event FROM events WHERE seq > ? ORDER BY seq LIMIT ?").raw();
  }

  /** Appends all of `events`, or none. */
  append(events: RunEvent[]): void {
    this.insert.run([JSON.stringify(events)]);
  }

  /** The next events as they are stored, each with its number. */
  page(after: number, most: number): [seq: number, json: string][] {
    return Rows.parse(this.select.all([after, most]));
  }

  at(seq: number): RunEvent | undefined {
    return this.page(seq - 1, 1).map(([, json]) => RunEvent.parse(JSON.parse(json)))[0];
  }

  /** SQLite picks them out, which is far quicker than reading every event. */
  *ofTypes(types: RunEvent["type"][], after: number, upTo: number): Generator<RunEvent> {
    const select = this.db
      .prepare(
        "SELECT seq, event FROM events WHERE seq > ? AND seq <= ? AND event ->> 'type' IN (SELECT value FROM json_each(?))",
      )
      .raw();
    for (const [, json] of Rows.parse(select.all([after, upTo, JSON.stringify(types)])))
      yield RunEvent.parse(JSON.parse(json));
  }

  *read(after = 0): Generator<RunEvent> {
    let last = after;
    for (;;) {
      const rows = this.page(last, PAGE);
      for (const [, json] of rows) {
        const event = RunEvent.parse(JSON.parse(json));
        last = event.seq;
        yield event;
      }
      if (rows.length < PAGE) return;
    }
  }
}
