import type pg from "pg";
import { DeptError } from "../../base/errors.ts";
import { newerStoreError } from "../errors.ts";
import { installJobs } from "./jobs.ts";
import { MIGRATIONS } from "./migrations.ts";
import { DROP_ROUTINES, ROUTINES, ROUTINES_VERSION } from "./routines.ts";

/** A write must see what was committed while it waited for a lock, or it would pass a cap and miss a message. */
export async function checkSettings(pool: pg.Pool, name: string): Promise<void> {
  const { rows } = await pool.query(
    "SELECT current_setting('transaction_isolation') AS isolation, current_setting('server_encoding') AS encoding",
  );
  const [{ isolation, encoding }] = rows;
  if (!isolation.startsWith("read")) {
    const remedy = "Run: ALTER ROLE <its user> SET default_transaction_isolation = 'read committed'";
    throw new DeptError("store", `The store ${name} isolates transactions as ${isolation}.`, remedy);
  }
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
    const remedy = "Use a database that was created with ENCODING 'UTF8'.";
    throw new DeptError("store", `The store ${name} is in ${encoding}, which cannot hold all text.`, remedy);
  }
}

const TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('dept'), -1)";

/** It asks first, so that a user who was given the schema needs no right to make one. */
async function createSchema(pool: pg.Pool): Promise<void> {
  await pool.query(`${TAKE_TURN};
    DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'dept') THEN CREATE SCHEMA dept; END IF; END $$`);
}

/** Gives the SQL that the schema still needs, or "", and the version that it has. */
async function planUpgrade(pool: pg.Pool, name: string): Promise<{ script: string; version: number }> {
  const { rows } = await pool.query(`SELECT to_regclass('dept.versions') IS NOT NULL AS has_tables,
                                       to_regproc('dept.append${ROUTINES_VERSION}') IS NOT NULL AS has_routines`);
  const [{ has_tables, has_routines }] = rows;
  const version: number = has_tables ? (await pool.query("SELECT max(version) FROM dept.versions")).rows[0].max : 0;
  if (version > MIGRATIONS.length) throw newerStoreError(name);
  if (version === MIGRATIONS.length) return { script: has_routines ? "" : ROUTINES, version };
  const migrations = MIGRATIONS.map((migration, index) => `INSERT INTO versions VALUES (${index + 1}); ${migration}`);
  // Every Dept of an older format is refused from now on, so its routines can go.
  const script = `
    CREATE TABLE IF NOT EXISTS versions (version int PRIMARY KEY);
    ${DROP_ROUTINES} ${migrations.slice(version).join("")} ${ROUTINES}`;
  return { script, version };
}

/**
 * Migrates the schema and installs this Dept's routines, in one transaction. Processes that start at once take turns.
 * One that comes second fails, since its version or its routines exist, and then finds less to do.
 * Gives whether it was this one that migrated a store of an older format.
 */
export async function upgrade(pool: pg.Pool, name: string): Promise<boolean> {
  let { script, version } = await planUpgrade(pool, name);
  if (!script) return false;
  // The migrations enqueue jobs, so pg-boss comes first. An older Dept does not mind its tables.
  await createSchema(pool);
  await installJobs((text, values) => pool.query(text, values));
  while (script) {
    try {
      await pool.query(`${TAKE_TURN}; SET LOCAL search_path = dept; ${script}`);
      return version > 0 && version < MIGRATIONS.length;
    } catch (error) {
      const failed = script;
      ({ script, version } = await planUpgrade(pool, name));
      if (script === failed) throw error;
    }
  }
  return false;
}
