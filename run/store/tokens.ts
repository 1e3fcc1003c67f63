import { randomBytes } from "node:crypto";
import type Database from "libsql";
import * as z from "zod";
import { sha256 } from "../../platform/sha256.ts";
import { openDatabase } from "../../platform/sqlite.ts";
import { NotFound, Refusal, UsageError } from "../../text/errors.ts";
import { HOUR } from "../../text/units.ts";
import { oneLine } from "../../text/words.ts";

export const Role = z.enum(["lane", "viewer", "worker", "owner"]);
export type Role = z.infer<typeof Role>;

const Holder = z.object({ name: z.string(), role: Role });
const Listed = z.array(Holder.extend({ created: z.string() }));

/** Who is calling. An agent's token also names its session, and lasts only as long. */
export type Caller = z.infer<typeof Holder> & { session?: string };

const RESERVED = ["main", "receipts", "pfc", "external", "upstream"];

export const SIGN_IN_MS: number = 7 * 24 * HOUR;

export function newToken(): string {
  return `pfc_${randomBytes(24).toString("hex")}`;
}

/** Lasting tokens are kept as hashes and looked up on every request, so revoking one takes effect at once. */
export class Tokens {
  private readonly db: Database.Database;
  private readonly lookup: Database.Statement;
  private readonly passing = new Map<string, Caller>();

  constructor(path: string) {
    this.db = openDatabase(path);
    this.db.exec(
      "CREATE TABLE IF NOT EXISTS tokens (name TEXT PRIMARY KEY, role TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, created TEXT NOT NULL)",
    );
    this.db.exec("CREATE TABLE IF NOT EXISTS sign_ins (hash TEXT PRIMARY KEY, expires INTEGER NOT NULL)");
    this.lookup = this.db.prepare(
      "SELECT name, role FROM tokens WHERE hash = ?1 UNION ALL SELECT 'owner', 'owner' FROM sign_ins WHERE hash = ?1 AND expires > ?2",
    );
  }

  add(name: string, role: Role): string {
    if (
      !/^[a-z0-9][a-z0-9_-]{0,38}$/i.test(name) ||
      RESERVED.includes(name.toLowerCase().replace(/^upstream-\d+$/, "upstream"))
    ) {
      throw new UsageError(
        `"${oneLine(name, 60)}" cannot name a token. Use up to 39 letters, digits, - and _, and none of ${RESERVED.join(", ")}.`,
      );
    }
    // Branch names that differ only in case are one file on macOS.
    const taken = this.list().find((one) => one.name.toLowerCase() === name.toLowerCase());
    if (taken)
      throw new Refusal(
        `There is a token named ${taken.name} already. To replace it, first run: pfc token revoke ${taken.name}`,
      );
    const token = newToken();
    this.db
      .prepare("INSERT INTO tokens VALUES (?, ?, ?, ?)")
      .run([name, role, sha256(token), new Date().toISOString()]);
    return token;
  }

  list(): z.infer<typeof Listed> {
    return Listed.parse(this.db.prepare("SELECT name, role, created FROM tokens ORDER BY name").all());
  }

  revoke(name: string): void {
    const { changes } = this.db.prepare("DELETE FROM tokens WHERE name = ?").run([name]);
    if (changes === 0) throw new NotFound(`There is no token named ${oneLine(name, 60)}. See: pfc token list`);
  }

  /** Makes a token that is kept only in this process's memory, until `withdraw`. */
  lend(caller: Caller, token: string = newToken()): string {
    this.passing.set(sha256(token), caller);
    return token;
  }

  /** What a browser keeps for `token`. The owner's link ends with its server, so it is traded for a token that outlives a resume. */
  forBrowser(token: string): string {
    if (this.passing.get(sha256(token))?.role !== "owner") return token;
    const lasting = newToken();
    this.db.prepare("INSERT INTO sign_ins VALUES (?, ?)").run([sha256(lasting), Date.now() + SIGN_IN_MS]);
    return lasting;
  }

  signBrowsersOut(): void {
    this.db.exec("DELETE FROM sign_ins");
  }

  withdraw(token: string): void {
    this.passing.delete(sha256(token));
  }

  identify(token: string): Caller | undefined {
    const hash = sha256(token);
    return this.passing.get(hash) ?? Holder.safeParse(this.lookup.get([hash, Date.now()])).data;
  }
}
