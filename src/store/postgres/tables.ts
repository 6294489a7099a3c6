import type { Mode, Sql, Tables } from "../upkeep/tables.ts";
import { Database, type Query } from "./database.ts";
import { STARTS } from "./routines.ts";

const INSERT_ROWS = 1000;
const UPKEEP = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('dept'), -3)";

/** How each begins, and for how long a frozen process may hold its locks. */
const MODES: Record<Mode, [begin: string, idleMs: number]> = {
  read: ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", 600_000],
  write: [UPKEEP, 10_000],
  alone: [`${UPKEEP}; SELECT pg_advisory_xact_lock(${STARTS})`, 5000],
};

function textOf(sql: string): string {
  let count = 0;
  return sql.replaceAll("IN (?)", "= ANY (?)").replaceAll("?", () => `$${++count}`);
}

function sqlOn(query: Query): Sql {
  return {
    all: (text, ...values) => query(textOf(text), values),
    async *each<Found>(pageRows: number, text: string) {
      await query(`DECLARE walk NO SCROLL CURSOR FOR ${text}`);
      for (let page: Found[] | undefined; !page || page.length === pageRows; ) {
        page = await query<Found>(`FETCH ${pageRows} FROM walk`);
        yield* page;
      }
      await query("CLOSE walk");
    },
    async insert(table, rows, rest = "") {
      const columns = Object.keys(rows[0] ?? {});
      for (let at = 0; at < rows.length; at += INSERT_ROWS) {
        const some = rows.slice(at, at + INSERT_ROWS);
        const tuples = some.map(() => `(${columns.map(() => "?").join()})`).join();
        const values = some.flatMap((row) => columns.map((column) => row[column]));
        await query(textOf(`INSERT INTO ${table} (${columns.join()}) VALUES ${tuples} ${rest}`), values);
      }
    },
    held: "EXISTS (SELECT FROM owners WHERE owners.id = runs.owner AND lease_until > now_ms())",
    order: "number",
    hasPendingKind: true,
  };
}

export async function openPostgresTables(address: string): Promise<Tables> {
  // Vacuuming or sorting a large table takes minutes.
  const db = await Database.open(address, 0);
  return {
    transaction: (mode, work) => db.transaction(...MODES[mode], (query) => work(sqlOn(query))),
    async compact() {
      const tables = await db.all<{ tablename: string }>("SELECT tablename FROM pg_tables WHERE schemaname = 'dept'");
      for (const { tablename } of tables) await db.all(`VACUUM (ANALYZE) dept.${tablename}`);
    },
    close: () => db.close(),
  };
}
