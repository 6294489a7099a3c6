import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import type { JobQueue } from "../../jobs/queue.ts";
import { LeaseLost } from "../../journal/lease.ts";
import { movedError, prunedError } from "../errors.ts";
import { StoreUnavailable } from "../outages.ts";
import { withoutNul } from "../sql.ts";
import { createBossQueue } from "./jobs.ts";
import { REFUSALS, ROUTINES_VERSION } from "./routines.ts";
import { checkSettings, upgrade } from "./set-up.ts";
import { Stalls } from "./stalls.ts";

const CONNECTIONS = 10;
/** One of them listens for jobs. One is kept for heartbeats, which give up on it soon enough to try another within a lease. */
const URGENT_MS = 3000;
const CONNECT_MS = 10_000;
const QUERY_MS = 60_000;
/** A request outlasts a lost connection, and then fails. Runs wait for longer, in `Outages`. */
const PATIENCE_MS = 2000;
const RETRY_MS = 200;
/**
 * A lost connection, a shutdown or start-up, a lack of room or connections, a deadlock, a lock that was not
 * granted in time, or a primary that became a standby.
 */
const RETRYABLE = /^(08|57P0[1235]|53[13]00|40P01|55P03|25006)/;

function isRetryable(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return RETRYABLE.test(error.code ?? "");
  return !(error instanceof TypeError || error instanceof RangeError);
}

const { INT8, NUMERIC } = pg.types.builtins;
const types = new pg.TypeOverrides();
for (const type of [INT8, NUMERIC]) types.setTypeParser(type, Number);

export type Query = <Row>(sql: string, ...values: unknown[]) => Promise<Row[]>;

const toStorable = (value: unknown): unknown => (Array.isArray(value) ? value.map(toStorable) : withoutNul(value));

/** jsonb refuses a NUL and half a character, so each becomes what it would in a parameter of text. */
export function toJsonb(value: object): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\u")) return json;
  return json.replace(/\\(?:\\|u0000|ud[89a-f][\da-f]{2})/g, (found) => (found.length === 2 ? found : "\ufffd"));
}

/** What errors call the store. An "@" after the host shows that the password was not encoded, and is part of the rest. */
function describeAddress(address: string): string {
  // With a socket's folder in `?host=`, the URL's own host is empty.
  const url = URL.parse(address) ?? URL.parse(address.replace(/\/\/[^/]*@\//, "///"));
  if (url && ![url.pathname, url.hash, ...url.searchParams.keys()].join().includes("@")) {
    return `postgres://${url.host}${url.pathname}`;
  }
  const remedy = "Write postgres://user:password@host:port/database, with the password percent-encoded.";
  refuse("The store's address is not a valid URL.", remedy);
}

function suggestRemedy(cause: string): string {
  if (/certificate/i.test(cause))
    return "Add sslrootcert=<file> to the address, with the certificate of the server's authority.";
  if (/no encryption|SSL/.test(cause))
    return "Set sslmode in the address: verify-full for a server with TLS, or disable.";
  return "Check that the database exists and is up, that this user may write to it, and that its disk has room.";
}

function createPool(address: string, max: number, connectMs: number, queryMs: number, stalls: Stalls): pg.Pool {
  const pool = new pg.Pool({
    connectionString: address,
    application_name: "dept",
    types,
    stream: stalls.createSocket,
    max,
    allowExitOnIdle: true,
    keepAlive: true,
    connectionTimeoutMillis: connectMs,
    query_timeout: queryMs,
  });
  // The next statement meets the same failure, and deals with it.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

async function send<Row>(pool: pg.Pool, sql: string, values: unknown[]): Promise<Row[]> {
  return [await pool.query(sql, values.map(toStorable))].flat().at(-1)?.rows ?? [];
}

/**
 * Every read and every write is one request, so a process that freezes or dies holds no lock. Each is safe to send
 * again, which is how a restart of the database is outlasted.
 */
export class Connection {
  readonly #pool: pg.Pool;
  readonly #urgent: pg.Pool;
  readonly #address: string;
  readonly #name: string;
  readonly #stalls = new Stalls(() =>
    // A refusal is an answer too.
    this.#urgent.query("SELECT 1").then(
      () => true,
      (error) => "code" in error || this.#closed !== undefined,
    ),
  );
  #closed?: Promise<void>;
  wasMigrated = false;

  private constructor(address: string, queryMs: number) {
    this.#address = address;
    this.#name = describeAddress(address);
    this.#pool = createPool(address, CONNECTIONS - 2, CONNECT_MS, queryMs, this.#stalls);
    this.#urgent = createPool(address, 1, URGENT_MS, URGENT_MS, this.#stalls);
  }

  /** With 0 for `queryMs`, a statement may take as long as it needs. */
  static async open(address: string, queryMs = QUERY_MS): Promise<Connection> {
    const connection = new Connection(address, queryMs);
    try {
      await checkSettings(connection.#pool, connection.#name);
      connection.wasMigrated = await upgrade(connection.#pool, connection.#name);
      return connection;
    } catch (error) {
      await connection.close();
      throw connection.#explain(error);
    }
  }

  /** One try at one read of a table, which an older format may lack. Gives nothing when Dept has never used the database. */
  static async peek<Row>(table: string, query: string, address: string): Promise<Row[] | undefined> {
    const connection = new Connection(address, CONNECT_MS);
    const read = async (sql: string, ...values: string[]) => (await connection.#pool.query(sql, values)).rows;
    try {
      const exists = "SELECT to_regclass('dept.versions') AS store, to_regclass($1) AS wanted";
      const [{ store, wanted }] = await read(exists, `dept.${table}`);
      return wanted ? await read(query) : store ? [] : undefined;
    } catch (error) {
      throw connection.#explain(error);
    } finally {
      await connection.close();
    }
  }

  /** With no values, `sql` may be several statements, which are one transaction. It gives the last one's rows. */
  async all<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    // Patience starts at the first failure, so that a process that was frozen meanwhile still tries again.
    let firstFailure: number | undefined;
    for (;;) {
      try {
        return await this.#stalls.watch(() => send<Row>(this.#pool, sql, values));
      } catch (error) {
        firstFailure ??= performance.now();
        const isOver = this.#closed || this.#stalls.isStalled || performance.now() - firstFailure > PATIENCE_MS;
        if (isOver || !isRetryable(error)) throw this.#explain(error);
        await sleep(RETRY_MS * (0.5 + Math.random()));
      }
    }
  }

  /** One try, on a connection that runs do not use. */
  sendUrgently<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return send<Row>(this.#urgent, sql, values).catch((error) => Promise.reject(this.#explain(error)));
  }

  createJobQueue(): JobQueue {
    const send = (text: string, values?: unknown[]) => this.#stalls.watch(() => this.#pool.query(text, values));
    return createBossQueue(send, this.#address, (error) => this.#explain(error));
  }

  /** Calls one of the routines. */
  async call<Result>(name: string, ...values: unknown[]): Promise<Result> {
    const parameters = values.map((_value, index) => `$${index + 1}`).join();
    const sql = `SELECT dept.${name}${ROUTINES_VERSION}(${parameters}) AS result`;
    const [row] = await this.all<{ result: Result }>(sql, ...values);
    return row?.result as Result;
  }

  /** Only for upkeep, and never sent again. The database ends it when this process is silent for `idleMs`. */
  async transaction<T>(begin: string, idleMs: number, work: (query: Query) => Promise<T>): Promise<T> {
    let client: pg.PoolClient | undefined;
    try {
      const own = await this.#pool.connect();
      client = own;
      await own.query(`${begin}; SET LOCAL idle_in_transaction_session_timeout = ${idleMs}`);
      const value = await work(async (sql, ...values) => (await own.query(sql, values.map(toStorable))).rows);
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
    this.#closed ??= this.#end();
    return this.#closed;
  }

  /** A database that does not answer must not keep the process from ending. */
  async #end(): Promise<void> {
    const timer = setInterval(() => this.#stalls.cutConnections(), URGENT_MS).unref();
    await Promise.all([this.#pool.end(), this.#urgent.end()]);
    clearInterval(timer);
    this.#stalls.releaseConnections();
  }

  #explain(error: unknown): DeptError | LeaseLost {
    if (error instanceof DeptError) return error;
    const { code, detail } = error as { code?: string; detail: string };
    if (code === REFUSALS.leaseLost) return new LeaseLost(detail);
    if (code === REFUSALS.moved) return movedError();
    if (code === REFUSALS.pruned) return prunedError();
    // pg-boss reports its errors as plain objects.
    const cause = (Object(error).message ?? getMessage(error)) || String(code);
    const words = [`The store ${this.#name} cannot be used: ${cause}.`, suggestRemedy(cause)] as const;
    return isRetryable(error) && !this.#closed
      ? new StoreUnavailable(...words, true)
      : new DeptError("store", ...words);
  }
}
