import { type Database, type Dialect, type Transaction, writeSearch } from "../database.ts";
import { isList, NOTHING, raw, type Sql, sql } from "../sql.ts";
import type { Connection, Value } from "./connection.ts";
import { probeFile } from "./probe.ts";
import { Scanner } from "./scanner.ts";

/** Reading all of a smaller file takes less time than starting a thread. */
const SMALL_BYTES = 16 * 2 ** 20;
const MERGE_PAGES = 200;
const SIZE_AND_TIME =
  "SELECT page_count * page_size AS bytes, now_ms() AS now FROM pragma_page_count, pragma_page_size";

const dialect: Dialect = {
  forUpdate: NOTHING,
  skipLocked: NOTHING,
  indexedBy: (index) => raw(`INDEXED BY ${index}`),
  rowOrder: sql`rowid`,
  findMemories: (term) => sql`SELECT rowid AS number FROM memory_terms WHERE memory_terms MATCH ${`"${term}"`}`,
  matchRuns(search) {
    const query = writeSearch(search, "AND", "OR", ({ term, isStart }) => `"${term}"${isStart ? "*" : ""}`);
    return sql`number IN (SELECT rowid FROM run_terms WHERE run_terms MATCH ${query})`;
  },
  // FTS5 only marks an entry as deleted until all its segments are merged. Its secure-delete makes pruning seven times slower.
  async purgeRunTerms(db, isFirstStep) {
    const countChanges = async (): Promise<number> =>
      (await db.all<{ changes: number }>(sql`SELECT total_changes() AS changes`))[0]?.changes ?? 0;
    const before = await countChanges();
    const pages = raw(String(isFirstStep ? -MERGE_PAGES : MERGE_PAGES));
    await db.all(sql`INSERT INTO run_terms (run_terms, rank) VALUES ('merge', ${pages})`);
    return (await countChanges()) - before > 1;
  },
  eachOf: (rows) => sql`json_each(${JSON.stringify(rows)})`,
  holdOffPruning: sql`SELECT 1`,
  hasPendingDetails: false,
};

function compile(statement: Sql): [text: string, ...values: Value[]] {
  const values: Value[] = [];
  const text = statement.render((value) => {
    // A partial index is used only for a value that is written out.
    if (typeof value === "boolean") return value ? "1" : "0";
    values.push(isList(value) ? JSON.stringify(value) : value);
    return isList(value) ? "IN (SELECT value FROM json_each(?))" : "?";
  });
  // SQLite has no schemas.
  return [text.replaceAll("dept.", ""), ...values];
}

/** Gives the last statement's rows. */
export function execute<Found>(connection: Connection, ...statements: Sql[]): Found[] {
  let rows: Found[] = [];
  for (const statement of statements) rows = connection.all<Found>(...compile(statement));
  // The driver's rows have no prototype.
  return rows.map((row) => ({ ...row }));
}

export function createDatabase(connection: Connection, file: string): Database {
  const isInMemory = file === ":memory:";
  const scanner = new Scanner(file);
  const transaction: Transaction = {
    dialect,
    all: async (query) => execute(connection, query),
    async *each<Found>(_pageRows: number, query: Sql) {
      yield* connection.iterate<Found>(...compile(query));
    },
    async insert(table, rows, onConflict = "") {
      const columns = Object.keys(rows[0] ?? {});
      const text = `INSERT INTO ${table} (${columns.join()}) VALUES (${columns.map(() => "?").join()}) ${onConflict}`;
      for (const row of rows) {
        const values = columns.map((column) => row[column] ?? null);
        connection.run(text, ...values.map((value) => (typeof value === "boolean" ? Number(value) : value)));
      }
    },
  };
  return {
    dialect,
    all: transaction.all,
    async scan(query) {
      const { bytes, now } = connection.get(SIZE_AND_TIME) as { bytes: number; now: number };
      return isInMemory || bytes < SMALL_BYTES ? execute(connection, query) : scanner.all(now, ...compile(query));
    },
    write: (...statements) => connection.write(() => execute(connection, ...statements)),
    erase: (statement) => connection.erase(() => execute(connection, statement)),
    emptyLog: (patienceMs) => connection.emptyLog(patienceMs),
    transaction: (mode, work) => connection.transaction(mode === "read", () => work(transaction)),
    compact: async () => connection.compact(),
    probe: async () => (isInMemory ? undefined : probeFile(file)),
    close: () => scanner.close().then(() => connection.close()),
  };
}
