import type { JournalEvent } from "../../journal/events.ts";
import { statusAfter } from "../../journal/fold.ts";
import { dailyPool, dayOf, type Encoded, type Lease, LeaseLost } from "../../journal/store.ts";
import { isNews } from "../../journal/subscription-store.ts";
import type { Database } from "./database.ts";

export interface HeldRun {
  number: number;
  last_id: number;
}

/** The fence: every write that an owner makes starts here. */
export function held(db: Database, { run, epoch }: Lease): HeldRun {
  const row = db.get<HeldRun>("SELECT number, last_id FROM runs WHERE id = ? AND epoch = ?", run, epoch);
  if (!row) throw new LeaseLost(run);
  return row;
}

export function hasMail(db: Database, run: string): boolean {
  return db.get("SELECT 1 FROM inbox WHERE run = ?", run) !== undefined;
}

function index(db: Database, run: string, number: number, event: JournalEvent): void {
  switch (event.type) {
    case "model.requested": {
      const { message, member, agent, callers = [], model, reserved, reserved_usd: usd, at } = event;
      const who = [number, message, dayOf(at), member, agent, callers[0] ?? null, model];
      const amounts = [reserved.input_tokens, reserved.output_tokens, usd];
      db.run("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 0)", ...who, ...amounts);
      // Under max_daily_usd, a quota or an evaluation's budget the draw is there already.
      if (usd > 0 && !db.get("SELECT 1 FROM draws WHERE run = ? AND key = ?", number, message)) {
        db.run("INSERT INTO draws VALUES (?, ?, ?, ?)", number, message, dailyPool(at), usd);
      }
      break;
    }
    case "model.replied":
    case "model.failed": {
      const { message, usage, cost_usd: usd } = event;
      db.run(
        `UPDATE calls SET input_tokens = ?, output_tokens = ?, cost_usd = ?, estimated = ?, settled = 1
         WHERE run = ? AND message = ?`,
        ...[usage.input_tokens, usage.output_tokens, usd, usage.estimated ? 1 : 0, number, message],
      );
      db.run("UPDATE draws SET amount = ? WHERE run = ? AND key = ?", usd, number, message);
      if (usd > 0) db.run("UPDATE runs SET cost_usd = cost_usd + ? WHERE number = ?", usd, number);
      break;
    }
    case "pending.opened": {
      const { pending } = event;
      const expiry = pending.expires_at ? Date.parse(pending.expires_at) : null;
      db.run("INSERT INTO pendings VALUES (?, ?, ?, ?, NULL)", pending.id, run, JSON.stringify(pending), expiry);
      break;
    }
    case "pending.closed":
      db.run("UPDATE pendings SET verdict = ? WHERE id = ?", event.decision.verdict, event.pending_id);
      db.run("DELETE FROM inbox WHERE run = ? AND subject = ?", run, event.pending_id);
      break;
    case "task.noted":
    case "task.canceling":
    case "approval.refused":
      db.run("DELETE FROM inbox WHERE run = ? AND subject = ?", run, event.mail);
      break;
    case "run.ended":
      db.run("DELETE FROM inbox WHERE run = ?", run);
      break;
  }
}

export function append(db: Database, lease: Lease, events: Encoded[]): void {
  const { number, last_id } = held(db, lease);
  const last = events.at(-1)?.event;
  if (!last || events[0]?.event.id !== last_id + 1) throw new LeaseLost(lease.run);
  for (const { event, json } of events) {
    db.run("INSERT INTO events VALUES (?, ?, ?)", number, event.id, json);
    index(db, lease.run, number, event);
    if (isNews(event)) db.run("UPDATE subscriptions SET news = ? WHERE run = ?", event.id, lease.run);
  }
  const status = last.type === "run.waiting" && hasMail(db, lease.run) ? "working" : statusAfter(last);
  const degraded = last.type === "run.ended" && last.outcome.degraded ? 1 : 0;
  db.run(
    "UPDATE runs SET last_id = ?, changed_at = iif(status = ?, changed_at, ?), status = ?, degraded = ? WHERE number = ?",
    ...[last.id, status, last.at, status, degraded, number],
  );
}
