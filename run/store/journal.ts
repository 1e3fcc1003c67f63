import type Database from "libsql";
import * as z from "zod";
import { openDatabase } from "../../platform/sqlite.ts";
import { RunEvent } from "../events.ts";

const PAGE = 2000;
const Rows = z.array(z.tuple([z.string()]));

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
    this.select = this.db.prepare(`SELECT event FROM events WHERE seq > ? ORDER BY seq LIMIT ${PAGE}`).raw();
  }

  /** Appends all of `events`, or none. */
  append(events: RunEvent[]): void {
    this.insert.run([JSON.stringify(events)]);
  }

  *read(after = 0): Generator<RunEvent> {
    let last = after;
    for (;;) {
      const rows = Rows.parse(this.select.all([last]));
      for (const [json] of rows) {
        const event = RunEvent.parse(JSON.parse(json));
        last = event.seq;
        yield event;
      }
      if (rows.length < PAGE) return;
    }
  }
}
