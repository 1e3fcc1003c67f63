import type Database from "libsql";
import * as z from "zod";
import { openDatabase } from "../../platform/sqlite.ts";
import { type OwnersNotes, RunEvent } from "../events.ts";
import { BULKY_FROM, BULKY_NOTES, withNotesOnDemand } from "./bulky-notes.ts";

const PAGE = 500;
const Rows = z.array(z.tuple([z.number(), z.string()]));

/** The run's events, in order. An append is on disk before it returns. */
export class Journal {
  private readonly db: Database.Database;
  private readonly insert: Database.Statement;
  private readonly select: Database.Statement;
  private readonly selectLight: Database.Statement;
  /** The event whose bulky notes were last asked for. */
  private latest: RunEvent | undefined;

  constructor(path: string) {
    this.db = openDatabase(path);
    this.db.exec("CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL)");
    // One statement is one transaction, however many events it carries.
    this.insert = this.db.prepare("INSERT INTO events SELECT value ->> 'seq', value FROM json_each(?)");
    this.select = this.db.prepare("SELECT seq, event FROM events WHERE seq > ? ORDER BY seq LIMIT ?").raw();
    const paths = BULKY_NOTES.map((key) => `'$.for_owner.${key}'`).join(", ");
    const bulky = `length(event) >= ${BULKY_FROM}`;
    this.selectLight = this.db
      .prepare(
        `SELECT ${bulky}, iif(${bulky}, json_remove(event, ${paths}), event) FROM events WHERE seq > ? ORDER BY seq LIMIT ?`,
      )
      .raw();
  }

  private readonly notesAt = (seq: number): OwnersNotes | undefined => {
    if (this.latest?.seq !== seq) this.latest = this.at(seq);
    return this.latest?.type === "receipt_issued" ? this.latest.for_owner : undefined;
  };

  /** An event that has just been appended, in the form in which `read` gives it. */
  asRead(event: RunEvent): RunEvent {
    const bulky = event.type === "receipt_issued" && JSON.stringify(event).length >= BULKY_FROM;
    return bulky ? withNotesOnDemand(event, this.notesAt) : event;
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
      const rows = Rows.parse(this.selectLight.all([last, PAGE]));
      for (const [bulky, json] of rows) {
        const event = RunEvent.parse(JSON.parse(json));
        last = event.seq;
        yield bulky ? withNotesOnDemand(event, this.notesAt) : event;
      }
      if (rows.length < PAGE) return;
    }
  }
}
