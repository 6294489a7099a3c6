import { LEASE_MS, type Lease, type Owner } from "../../journal/lease.ts";
import { hasDied } from "../liveness.ts";
import { movedError } from "../rows.ts";
import { hasMail, held } from "./append.ts";
import type { Database } from "./database.ts";

export interface Holder {
  owner: string | null;
  machine: string;
  pid: number;
  lease_until: number;
}

export function isLive(holder: Holder): boolean {
  return holder.owner !== null && holder.lease_until > Date.now() && !hasDied(holder);
}

export function refuseIfMoved(db: Database, run: string): void {
  if (db.get("SELECT 1 FROM runs WHERE id = ? AND moved IS NOT NULL", run)) throw movedError();
}

/** The ticket is the run's place in its context's queue. */
export function claim(db: Database, run: string, owner: Owner): Lease | undefined {
  const row = db.get<Holder & { epoch: number; context: string; moved: number | null }>(
    "SELECT * FROM runs WHERE id = ?",
    run,
  );
  if (!row || (row.owner !== owner.id && isLive(row))) return undefined;
  if (row.moved !== null) throw movedError();
  db.run(
    `UPDATE runs SET epoch = epoch + 1, owner = ?, machine = ?, pid = ?, lease_until = ?,
       ticket = (SELECT max(ticket) + 1 FROM runs WHERE context = ?) WHERE id = ?`,
    ...[owner.id, owner.machine, owner.pid, Date.now() + LEASE_MS, row.context, run],
  );
  return { run, epoch: row.epoch + 1 };
}

export function renew(db: Database, owner: Owner): string[] {
  const sql = "UPDATE runs SET lease_until = ? WHERE owner = ? RETURNING id";
  return db.all<{ id: string }>(sql, Date.now() + LEASE_MS, owner.id).map(({ id }) => id);
}

export function release(db: Database, lease: Lease, unlessMail: boolean): boolean {
  const { number } = held(db, lease);
  if (unlessMail && hasMail(db, lease.run)) return false;
  db.run("UPDATE runs SET owner = NULL WHERE number = ?", number);
  return true;
}

export function hasTurn(db: Database, run: string): boolean {
  const sql = `SELECT other.* FROM runs own JOIN runs other INDEXED BY held_runs_by_context
               ON other.context = own.context WHERE own.id = ? AND other.ticket < own.ticket AND other.owner IS NOT NULL`;
  return !db.all<Holder>(sql, run).some(isLive);
}
