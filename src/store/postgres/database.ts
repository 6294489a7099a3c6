import pg from "pg";
import {
  type Database,
  type Dialect,
  type Search,
  type Transaction,
  type TransactionMode,
  writeSearch,
} from "../database.ts";
import type { UrgentDatabase } from "../owners.ts";
import { isList, type List, NOTHING, raw, type Scalar, type Sql, sql, withoutNul } from "../sql.ts";
import type { Connection, Query } from "./connection.ts";
import { STARTS } from "./routines.ts";

const INSERT_ROWS = 1000;
const UPKEEP = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('dept'), -3)";

/** How each begins, and for how long a frozen process may hold its locks. */
const MODES: Record<TransactionMode, [begin: string, idleMs: number]> = {
  read: ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", 600_000],
  write: [UPKEEP, 10_000],
  alone: [`${UPKEEP}; SELECT pg_advisory_xact_lock(${STARTS})`, 5000],
};

/** A full disk still takes a row that fits in a page it has. A new table needs a new page, and a temporary one locks nothing. */
const PROBE = `
  INSERT INTO dept.probes VALUES (1, '') ON CONFLICT (id) DO UPDATE SET bytes = '';
  DO $$ BEGIN
    CREATE TEMPORARY TABLE dept_probe ON COMMIT DROP AS SELECT 1;
  EXCEPTION WHEN insufficient_privilege THEN NULL;
  END $$`;

function toTsquery(search: Search): string {
  return writeSearch(search, "&", "|", ({ term, isStart }) => `'${term}'${isStart ? ":*" : ""}`);
}

const dialect: Dialect = {
  forUpdate: sql`FOR UPDATE`,
  skipLocked: sql`FOR UPDATE SKIP LOCKED`,
  indexedBy: () => NOTHING,
  rowOrder: sql`number`,
  findMemories: (term) => sql`SELECT number FROM dept.find_memories(${term}) AS number`,
  matchRuns: (search) => sql`number IN (SELECT dept.find_runs(${toTsquery(search)}))`,
  matchTerms: (search) => sql`array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(${toTsquery(search)} AS tsquery)`,
  eachOf: (rows) => sql`jsonb_array_elements(CAST(${JSON.stringify(rows)} AS jsonb))`,
  holdOffPruning: raw(`SELECT pg_advisory_xact_lock_shared(${STARTS})`),
  hasPendingDetails: true,
};

function compile(statement: Sql): [text: string, ...values: unknown[]] {
  const values: unknown[] = [];
  const text = statement.render((value) => {
    values.push(value);
    return isList(value) ? `= ANY ($${values.length})` : `$${values.length}`;
  });
  return [text, ...values];
}

/** A quoted literal takes its type from its place, as a parameter does. */
function toLiteral(value: Scalar | List): string {
  if (value === null) return "NULL";
  if (isList(value)) return value.length > 0 ? `IN (${value.map(toLiteral).join()})` : "= ANY ('{}')";
  const text = value instanceof Uint8Array ? `\\x${Buffer.from(value).toString("hex")}` : String(value);
  return pg.escapeLiteral(withoutNul(text));
}

/** PostgreSQL takes several statements in one request only if they have no parameters, so their values are quoted. */
function toRequest(statements: Sql[]): [text: string, ...values: unknown[]] {
  const [first, second] = statements;
  return first && !second ? compile(first) : [statements.map((statement) => statement.render(toLiteral)).join(";\n")];
}

export function execute<Found>(connection: Connection, ...statements: Sql[]): Promise<Found[]> {
  return connection.all(...toRequest(statements));
}

export function createUrgentDatabase(connection: Connection): UrgentDatabase {
  const send = <Found>(...statements: Sql[]): Promise<Found[]> => connection.sendUrgently(...toRequest(statements));
  return { all: send, write: send };
}

function createTransaction(query: Query): Transaction {
  return {
    dialect,
    all: (statement) => query(...compile(statement)),
    async *each<Found>(pageRows: number, statement: Sql) {
      await query(...compile(sql`DECLARE walk NO SCROLL CURSOR FOR ${statement}`));
      let page: Found[];
      do {
        page = await query<Found>(`FETCH ${pageRows} FROM walk`);
        yield* page;
      } while (page.length === pageRows);
      await query("CLOSE walk");
    },
    async insert(table, rows, onConflict = "") {
      const columns = Object.keys(rows[0] ?? {});
      for (let at = 0; at < rows.length; at += INSERT_ROWS) {
        const values: unknown[] = [];
        const tuples = rows
          .slice(at, at + INSERT_ROWS)
          .map((row) => `(${columns.map((column) => `$${values.push(row[column])}`).join()})`);
        await query(`INSERT INTO dept.${table} (${columns.join()}) VALUES ${tuples.join()} ${onConflict}`, ...values);
      }
    },
  };
}

export function createDatabase(connection: Connection): Database {
  return {
    dialect,
    all: (query) => execute(connection, query),
    scan: (query) => execute(connection, query),
    write: (...statements) => execute(connection, ...statements),
    erase: (statement) => execute(connection, statement),
    emptyLog: async () => true,
    transaction: (mode, work) => connection.transaction(...MODES[mode], (query) => work(createTransaction(query))),
    async compact() {
      const query = "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'dept'";
      for (const { name } of await connection.all<{ name: string }>(query))
        await connection.all(`VACUUM (ANALYZE) dept.${name}`);
    },
    probe: async () => void (await connection.sendUrgently(PROBE)),
    close: () => connection.close(),
  };
}
