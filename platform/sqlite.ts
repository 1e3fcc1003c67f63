import Database from "libsql";

/** A database whose writes are on disk when they return, and that other processes can read meanwhile. */
export function openDatabase(path: string): Database.Database {
  const db = new Database(path);
  db.exec("PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  return db;
}

/** A whole copy as of one moment, even while another process writes. */
export function copyDatabase(from: string, to: string): void {
  const db = openDatabase(from);
  try {
    db.prepare("VACUUM INTO ?").run([to]);
  } finally {
    db.close();
  }
}
