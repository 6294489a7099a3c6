import type { Sql, Tables, Values } from "../upkeep/tables.ts";
import { Database, type Value } from "./database.ts";

const textOf = (sql: string): string => sql.replaceAll("IN (?)", "IN (SELECT value FROM json_each(?))");

function bound(values: Values): Value[] {
  return values.map((value) =>
    Array.isArray(value) ? JSON.stringify(value) : typeof value === "boolean" ? Number(value) : value,
  );
}

export async function openSqliteTables(file: string): Promise<Tables> {
  const db = await Database.open(file);
  const sql: Sql = {
    all: async (text, ...values) => db.all(textOf(text), ...bound(values)),
    async *each<Found>(_pageRows: number, text: string) {
      yield* db.iterate<Found>(text);
    },
    async insert(table, rows, rest = "") {
      const columns = Object.keys(rows[0] ?? {});
      const text = `INSERT INTO ${table} (${columns.join()}) VALUES (${columns.map(() => "?").join()}) ${rest}`;
      for (const row of rows) db.run(text, ...bound(columns.map((column) => row[column] ?? null)));
    },
    held: "(owner IS NOT NULL AND lease_until > unixepoch('subsec') * 1000)",
    order: "rowid",
    hasPendingKind: false,
  };
  return {
    transaction: (mode, work) => db.transaction(mode === "read", () => work(sql)),
    compact: async () => db.compact(),
    close: async () => db.close(),
  };
}
