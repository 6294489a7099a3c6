import type { Lease } from "../../journal/lease.ts";
import type { Draw, Shortfall } from "../../journal/store.ts";
import { CAP_TOLERANCE } from "../lease-store.ts";
import { checkLease } from "./append.ts";
import type { Connection } from "./connection.ts";

export function draw(
  db: Connection,
  lease: Lease,
  { key, amount, pools }: Draw,
  dryRun = false,
): Shortfall | undefined {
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
