import { readEnding, readStatus } from "../../journal/fold.ts";
import { type Lease, LeaseLost, SUSPECT_CRASHES } from "../../journal/lease.ts";
import type { NewNotification, Threshold } from "../../journal/notifications.ts";
import type { EncodedEvent, EventLog } from "../../journal/store.ts";
import { type Change, listChanges } from "../changes.ts";
import { type Outages, StoreUnavailable } from "../outages.ts";
import type { Connection } from "./connection.ts";

export interface HeldRun {
  number: number;
  last_id: number;
  status: string;
}

/** The fence: every write that an owner makes starts here. */
export function checkLease(db: Connection, { run, epoch }: Lease): HeldRun {
  const row = db.get<HeldRun>("SELECT number, last_id, status FROM runs WHERE id = ? AND epoch = ?", run, epoch);
  if (!row) throw new LeaseLost(run);
  return row;
}

export function hasMessages(db: Connection, run: string): boolean {
  return db.get("SELECT 1 FROM inbox WHERE run = ?", run) !== undefined;
}

/** Gives nothing while it is under the threshold. The pool's total is the cheaper to read, and is never the lower. */
function findSpent(db: Connection, { pool, usd }: Threshold): number | undefined {
  const read = (query: string): number => db.get<{ usd: number }>(query, pool)?.usd ?? 0;
  if (read("SELECT total AS usd FROM pools WHERE pool = ?") < usd) return undefined;
  const spent = read("SELECT usd FROM spent_pools WHERE pool = ?");
  return spent < usd ? undefined : spent;
}

function saveNotification(db: Connection, notification: NewNotification): void {
  const { id, channel, recipient, thread, run, pending, json, error, threshold } = notification;
  if (db.get("SELECT 1 FROM notifications WHERE id = ?", id)) return;
  const spent = threshold ? findSpent(db, threshold) : null;
  if (spent === undefined) return;
  const insert = `INSERT INTO notifications (id, channel, recipient, thread, run, pending, json, error, spent_usd, status, created_at)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
  const status = error ? "failed" : "waiting";
  db.run(insert, id, channel, recipient, thread, run, pending, json, error, spent, status, Date.now());
}

function applyChange(db: Connection, run: string, number: number, change: Change): void {
  switch (change.is) {
    case "call": {
      const { message, day, member, agent, caller, model, input, output, usd, pool } = change;
      const row = [number, message, day, member, agent, caller, model, input, output, usd];
      db.run("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 0)", ...row);
      const draw =
        "INSERT INTO draws SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM draws WHERE run = ?1 AND key = ?2)";
      if (usd > 0) db.run(draw, number, message, pool, usd);
      break;
    }
    case "charge": {
      const { message, input, output, usd, estimated } = change;
      const charge = `UPDATE calls SET input_tokens = ?, output_tokens = ?, cost_usd = ?, estimated = ?, settled = 1
                      WHERE run = ? AND message = ?`;
      db.run(charge, input, output, usd, Number(estimated), number, message);
      db.run("UPDATE draws SET amount = ? WHERE run = ? AND key = ?", usd, number, message);
      break;
    }
    case "pending": {
      const insert =
        "INSERT INTO pendings (id, run, json, terms, starter, opened_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)";
      db.run(insert, change.id, run, change.json, change.terms, change.starter, change.at, change.expires_at);
      break;
    }
    case "cause":
      db.run("UPDATE runs SET cause = ? WHERE number = ?", change.cause, number);
      break;
    case "verdict":
      db.run("UPDATE pendings SET verdict = ? WHERE id = ?", change.verdict, change.id);
      break;
    case "taken":
      db.run("DELETE FROM inbox WHERE run = ? AND subject = coalesce(?, subject)", run, change.subject);
      break;
    case "notification":
      db.run("UPDATE subscriptions SET news = ? WHERE run = ?", change.id, run);
      break;
    case "notice":
      saveNotification(db, change);
      break;
    case "aside":
      db.run("UPDATE runs SET aside_at = ?, alone_since = NULL WHERE number = ?", change.id, number);
      break;
    case "reopened": {
      const reopen = "UPDATE runs SET aside_at = NULL, crashes = ? WHERE number = ? AND aside_at IS NOT NULL";
      db.run(reopen, SUSPECT_CRASHES, number);
      break;
    }
    case "outline":
      db.run("INSERT INTO outlines VALUES (?, ?, ?)", number, change.id, change.json);
      break;
    case "use":
      db.run("INSERT OR IGNORE INTO uses VALUES (?, ?)", number, change.thing);
      break;
  }
}

export function append(db: Connection, lease: Lease, events: EncodedEvent[]): void {
  const { number, last_id, status: before } = checkLease(db, lease);
  const last = events.at(-1)?.event;
  if (!last || events[0]?.event.id !== last_id + 1) throw new LeaseLost(lease.run);
  let usd = 0;
  for (const encoded of events) {
    db.run("INSERT INTO events VALUES (?, ?, ?)", number, encoded.event.id, encoded.json);
    for (const change of listChanges(encoded)) {
      applyChange(db, lease.run, number, change);
      if (change.is === "charge") usd += change.usd;
    }
  }
  const status = last.type === "run.waiting" && hasMessages(db, lease.run) ? "working" : readStatus(last);
  const degraded = readEnding(last)?.degraded ? 1 : 0;
  // Naming a column rewrites its indexes, even when its value stays.
  if (status === "working" && before === status) {
    db.run("UPDATE runs SET last_id = ?, cost_usd = cost_usd + ? WHERE number = ?", last.id, usd, number);
    return;
  }
  const update = `UPDATE runs SET last_id = ?, cost_usd = cost_usd + ?, changed_at = iif(status = ?, changed_at, ?),
                    status = ?, degraded = ?, is_indexed = 0 WHERE number = ?`;
  db.run(update, last.id, usd, status, last.at, status, degraded, number);
}

/** Events of one run that are next to each other in the queue of writes share their fence and their update of the run. */
export function createAppender(db: Connection, outages: Outages): EventLog["append"] {
  let open: { lease: Lease; events: EncodedEvent[]; queued: Promise<void>; written: Promise<void> } | undefined;
  /** The newest append under each lease that waits for the end of an outage. Later ones go behind it. */
  const delayed = new Map<Lease, Promise<void>>();

  function delay(lease: Lease, events: EncodedEvent[]): Promise<void> {
    const written: Promise<void> = (delayed.get(lease) ?? Promise.resolve())
      .then(() => outages.outlast(() => db.write(() => append(db, lease, events))))
      .finally(() => delayed.get(lease) === written && delayed.delete(lease));
    delayed.set(lease, written);
    return written;
  }

  return (lease, events) => {
    if (delayed.has(lease)) return delay(lease, events);
    if (open?.lease === lease && db.isLastQueued(open.queued)) {
      open.events.push(...events);
      return open.written;
    }
    const batch = [...events];
    const queued = db.write(() => append(db, lease, batch));
    const written = queued.catch((error) =>
      error instanceof StoreUnavailable ? delay(lease, batch) : Promise.reject(error),
    );
    open = { lease, events: batch, queued, written };
    return written;
  };
}
