import type { Lease, Owner } from "../../journal/lease.ts";
import type { Draw, Shortfall } from "../../journal/store.ts";
import { IS_SUSPECT } from "../database.ts";
import { movedError } from "../errors.ts";
import { CAP_TOLERANCE } from "../lease-store.ts";
import { checkLease, hasMessages } from "./append.ts";
import type { Connection } from "./connection.ts";
import { isLive, keepAlive } from "./owners.ts";

/** The ticket is the run's place in its context's queue. */
export function claim(db: Connection, run: string, owner: Owner): Lease | undefined {
  const select = "SELECT * FROM runs WHERE id = ?";
  const row = db.get<{ owner: string | null; epoch: number; crashes: number; context: string; moved: number | null }>(
    select,
    run,
  );
  if (!row || (row.owner !== owner.id && isLive(db, row.owner))) return undefined;
  if (row.moved !== null) throw movedError();
  keepAlive(db, owner);
  const crashes = row.crashes + (row.owner === null || row.owner === owner.id ? 0 : 1);
  const update = `UPDATE runs SET epoch = epoch + 1, crashes = ?, owner = ?,
                    ticket = (SELECT max(ticket) + 1 FROM runs WHERE context = ?) WHERE id = ?`;
  db.run(update, crashes, owner.id, row.context, run);
  return { run, epoch: row.epoch + 1, ...(crashes && { crashes }) };
}

export function release(db: Connection, lease: Lease, unlessMessages: boolean, obstacle?: string): boolean {
  const { number } = checkLease(db, lease);
  if (unlessMessages && hasMessages(db, lease.run)) return false;
  // A process that could not go on with the run has not shown that it is harmless.
  const crashes = obstacle === undefined ? `iif(${IS_SUSPECT}, crashes, 0)` : "crashes";
  db.run(`UPDATE runs SET owner = NULL, crashes = ${crashes}, obstacle = ? WHERE number = ?`, obstacle ?? null, number);
  return true;
}

export function hasCallsInFlight(db: Connection, pool: string): boolean {
  const sql = `SELECT 1 FROM live_owners CROSS JOIN runs ON owner = live_owners.id WHERE EXISTS (
                 SELECT 1 FROM draws LEFT JOIN calls ON calls.run = draws.run AND message = key
                 WHERE draws.run = number AND pool = ? AND settled IS NOT 1) LIMIT 1`;
  return db.get(sql, pool) !== undefined;
}

export function draw(db: Connection, lease: Lease, wanted: Draw, dryRun = false): Shortfall | undefined {
  const { key, amount, pools } = wanted;
  const { number } = checkLease(db, lease);
  for (const { pool, limit } of pools) {
    const sql = `SELECT total - coalesce((SELECT amount FROM draws WHERE run = ? AND key = ? AND pool = pools.pool), 0)
                 AS used FROM pools WHERE pool = ?`;
    const used = db.get<{ used: number }>(sql, number, key, pool)?.used ?? 0;
    if (used + amount > limit + CAP_TOLERANCE) return { pool, limit, used };
  }
  if (dryRun) return undefined;
  db.run("DELETE FROM draws WHERE run = ? AND key = ?", number, key);
  for (const { pool } of pools) db.run("INSERT INTO draws VALUES (?, ?, ?, ?)", number, key, pool, amount);
  return undefined;
}
