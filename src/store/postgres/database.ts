import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { DeptError, messageOf } from "../../base/errors.ts";
import { LEASE_MS } from "../../journal/lease.ts";
import { movedError, prunedError, withoutNul } from "../rows.ts";
import { MIGRATIONS } from "./migrations.ts";
import { REFUSALS } from "./routines.ts";

const CONNECTIONS = 10;
const CONNECT_MS = 10_000;
const QUERY_MS = 60_000;
/** A database that is back within a lease interrupts no run. */
const PATIENCE_MS = LEASE_MS;
const RETRY_MS = 200;
/** A lost connection, a shutdown or start-up, too many connections, a deadlock, or a primary that became a standby. */
const PASSING = /^(08|57P0[123]|53300|40P01|25006)/;

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

/** For a row that names a run: that run has not moved to another store. */
export const STAYS = "(SELECT moved FROM dept.runs WHERE runs.id = run) IS NULL";

export type Query = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;

export interface Conditions {
  where: string;
  values: unknown[];
}

/** Joins the conditions that have a value. Each has one parameter, written `?`. */
export function allOf(conditions: Record<string, unknown>): Conditions {
  const given = Object.entries(conditions).filter(([, value]) => value !== undefined);
  const where = given.map(([sql], index) => sql.replace("?", `$$${index + 1}`)).join(" AND ");
  return { where: where || "true", values: given.map(([, value]) => value) };
}

const storable = (value: unknown): unknown => (Array.isArray(value) ? value.map(storable) : withoutNul(value));

/** jsonb refuses a NUL and half a character, so each becomes what it would in a parameter of text. */
export function jsonbOf(value: object): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\u")) return json;
  return json.replace(/\\(?:\\|u0000|ud[89a-f][\da-f]{2})/g, (found) => (found.length === 2 ? found : "\ufffd"));
}

/** What errors call the store. An "@" after the host shows that the password was not encoded, and is part of the rest. */
function nameOf(address: string): string {
  // With a socket's folder in `?host=`, the URL's own host is empty.
  const url = URL.parse(address) ?? URL.parse(address.replace(/\/\/[^/]*@\//, "///"));
  if (url && ![url.pathname, url.hash, ...url.searchParams.keys()].join().includes("@")) {
    return `postgres://${url.host}${url.pathname}`;
  }
  const remedy = "Write postgres://user:password@host:port/database, with the password percent-encoded.";
  throw new DeptError("usage", "The store's address is not a valid URL.", remedy);
}

function remedyFor(cause: string): string {
  if (/certificate/i.test(cause))
    return "Add sslrootcert=<file> to the address, with the certificate of the server's authority.";
  if (/no encryption|SSL/.test(cause))
    return "Set sslmode in the address: verify-full for a server with TLS, or disable.";
  return "Check that the database exists and is up, that this user may write to it, and that its disk has room.";
}

/**
 * Every read and every write is one statement, so a process that freezes or dies holds no lock. Each is safe to send
 * again, which is how a restart of the database is outlasted.
 */
export class Database {
  readonly #pool: pg.Pool;
  readonly #name: string;
  #closed?: Promise<void>;

  private constructor(address: string, queryMs: number) {
    this.#name = nameOf(address);
    this.#pool = new pg.Pool({
      ...{ connectionString: address, application_name: "dept", types, max: CONNECTIONS, allowExitOnIdle: true },
      ...{ keepAlive: true, connectionTimeoutMillis: CONNECT_MS, query_timeout: queryMs },
    });
    // The next statement meets the same failure, and deals with it.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** With 0 for `queryMs`, a statement may take as long as it needs. */
  static async open(address: string, queryMs = QUERY_MS): Promise<Database> {
    const database = new Database(address, queryMs);
    try {
      await database.#checkSettings();
      await database.#migrate();
      return database;
    } catch (error) {
      await database.close();
      throw database.#explain(error);
    }
  }

  /** A routine must see what was committed while it waited for a lock, or it would pass a cap and miss a letter. */
  async #checkSettings(): Promise<void> {
    const { rows } = await this.#pool.query(
      "SELECT current_setting('transaction_isolation') AS isolation, current_setting('server_encoding') AS encoding",
    );
    const [{ isolation, encoding }] = rows;
    if (!isolation.startsWith("read")) {
      const remedy = "Run: ALTER ROLE <its user> SET default_transaction_isolation = 'read committed'";
      throw new DeptError("store", `The store ${this.#name} isolates transactions as ${isolation}.`, remedy);
    }
    if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
      const remedy = "Use a database that was created with ENCODING 'UTF8'.";
      throw new DeptError("store", `The store ${this.#name} is in ${encoding}, which cannot hold all text.`, remedy);
    }
  }

  async #version(): Promise<number> {
    const { rows } = await this.#pool.query("SELECT to_regclass('dept.versions') IS NOT NULL AS found");
    const known = rows[0].found && (await this.#pool.query("SELECT max(version) AS version FROM dept.versions"));
    return known ? known.rows[0].version : 0;
  }

  /** Processes that start at once take turns, and one that comes second finds its version taken. */
  async #migrate(): Promise<void> {
    for (let version = await this.#version(); version !== MIGRATIONS.length; ) {
      if (version > MIGRATIONS.length)
        throw new DeptError("store", `The store ${this.#name} was written by a newer Dept.`, "Upgrade dept-agents.");
      const script = `
        SELECT pg_advisory_xact_lock(hashtext('dept'), -1);
        DO $$ BEGIN IF to_regnamespace('dept') IS NULL THEN CREATE SCHEMA dept; END IF; END $$;
        SET LOCAL search_path = dept;
        CREATE TABLE IF NOT EXISTS versions (version int PRIMARY KEY);
        INSERT INTO versions VALUES (${version + 1});
        ${MIGRATIONS[version]}`;
      const failure = await this.#pool.query(script).then(
        () => undefined,
        (error) => error,
      );
      const before = version;
      version = await this.#version();
      if (version === before) throw failure;
    }
  }

  async all<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    // Patience starts at the first failure, so that a process that was frozen meanwhile still tries again.
    let firstFailure: number | undefined;
    for (;;) {
      try {
        return (await this.#pool.query(sql, values.map(storable))).rows;
      } catch (error) {
        firstFailure ??= performance.now();
        const mayPass = !(error instanceof pg.DatabaseError) || PASSING.test(error.code ?? "");
        if (!mayPass || this.#closed || performance.now() - firstFailure > PATIENCE_MS) throw this.#explain(error);
        await sleep(RETRY_MS * (0.5 + Math.random()));
      }
    }
  }

  async get<Row>(sql: string, ...values: unknown[]): Promise<Row | undefined> {
    return (await this.all<Row>(sql, ...values))[0];
  }

  /** Calls one of the store's own functions. */
  async call<Result>(name: string, ...values: unknown[]): Promise<Result> {
    const parameters = values.map((_value, index) => `$${index + 1}`).join();
    return (await this.get<{ result: Result }>(`SELECT dept.${name}(${parameters}) AS result`, ...values))
      ?.result as Result;
  }

  /** Only for upkeep, and never sent again. The database ends it when this process is silent for `idleMs`. */
  async transaction<T>(begin: string, idleMs: number, work: (query: Query) => Promise<T>): Promise<T> {
    let client: pg.PoolClient | undefined;
    try {
      const own = await this.#pool.connect();
      client = own;
      await own.query(
        `${begin}; SET LOCAL search_path = dept; SET LOCAL idle_in_transaction_session_timeout = ${idleMs}`,
      );
      const value = await work(async (sql, values = []) => (await own.query(sql, values.map(storable))).rows);
      await own.query("COMMIT");
      own.release();
      return value;
    } catch (error) {
      // Ending the connection rolls it back.
      client?.release(true);
      throw this.#explain(error);
    }
  }

  close(): Promise<void> {
    this.#closed ??= this.#pool.end();
    return this.#closed;
  }

  #explain(error: unknown): DeptError {
    if (error instanceof DeptError) return error;
    const { code } = error as { code?: string };
    if (code === REFUSALS.moved) return movedError();
    if (code === REFUSALS.pruned) return prunedError();
    const cause = messageOf(error) || String(code);
    return new DeptError("store", `The store ${this.#name} cannot be used: ${cause}.`, remedyFor(cause));
  }
}
