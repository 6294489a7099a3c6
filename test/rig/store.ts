import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { inject } from "vitest";

export const postgres = () => import("../full/postgres/cluster.mjs");

/** A new database under the test project "postgres". Otherwise nothing, which means the folder's SQLite file. */
export async function newStoreAddress() {
  return inject("postgres") && (await postgres()).newDatabase(inject("postgres"));
}

/** Makes every lease look as if it had run out. */
export async function endLeases({ dir, store }) {
  if (store) return (await postgres()).query(store, "UPDATE dept.owners SET lease_until = 0");
  const database = new DatabaseSync(join(dir, ".dept", "dept.db"), { timeout: 10_000 });
  database.exec("UPDATE runs SET lease_until = 0");
  database.close();
}

/** All that the store holds, as text to search: its side files, and every row of a database. */
export async function contentsOf({ dir, store }) {
  const paths = readdirSync(dir, { recursive: true }).flatMap((file) =>
    file.startsWith(".dept") ? join(dir, file) : [],
  );
  const texts = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
  const { query } = store ? await postgres() : {};
  for (const { tablename } of store
    ? await query(store, "SELECT tablename FROM pg_tables WHERE schemaname = 'dept'")
    : []) {
    const rows = await query(store, `SELECT * FROM dept.${tablename}`);
    texts.push(...rows.flatMap((row) => Object.values(row).map(String)));
  }
  return texts.join("\n");
}
