import type { LeaseStore } from "../lease-store.ts";
import { Outages } from "../outages.ts";
import type { UrgentDatabase } from "../owners.ts";
import type { Backend } from "../store.ts";
import { checkLease, createAppender } from "./append.ts";
import { Connection } from "./connection.ts";
import { createRun } from "./create-run.ts";
import { createDatabase, execute } from "./database.ts";
import { createJobTable } from "./jobs.ts";
import { claim, draw, hasCallsInFlight, release } from "./leases.ts";

export async function openSqlite(file: string): Promise<Backend> {
  const db = await Connection.open(file);
  const database = createDatabase(db, file);
  const outages = new Outages();
  const leases: LeaseStore = {
    create: (run) => db.write(() => createRun(db, run)),
    claim: (run, owner) => db.write(() => claim(db, run, owner)),
    release: (lease, unlessMessages, obstacle) => db.write(() => release(db, lease, unlessMessages, obstacle)),
    hasCallsInFlight: async (pool) => hasCallsInFlight(db, pool),
    append: createAppender(db, outages),
    draw: (lease, wanted, options) => db.write(() => draw(db, lease, wanted, options?.dryRun)),
    writeAsOwner: (lease, ...statements) =>
      db.write(() => {
        checkLease(db, lease);
        return execute(db, ...statements);
      }),
    close: () => db.flush().then(database.close),
  };
  const urgent: UrgentDatabase = {
    all: database.all,
    write: (...statements) => db.writeFirst(() => execute(db, ...statements)),
  };
  return { db: database, urgent, leases, outages, jobs: createJobTable(database), wasMigrated: db.wasMigrated };
}
