import type { Lease } from "../../journal/lease.ts";
import type { LeaseStore } from "../lease-store.ts";
import { Outages } from "../outages.ts";
import { raw, sql } from "../sql.ts";
import type { Backend } from "../store.ts";
import { createAppender } from "./append.ts";
import { Connection } from "./connection.ts";
import { createRun } from "./create-run.ts";
import { createDatabase, createUrgentDatabase, execute } from "./database.ts";
import { draw } from "./draw.ts";
import { claim, hasCallsInFlight } from "./leases.ts";
import { ROUTINES_VERSION } from "./routines.ts";

export async function openPostgres(address: string, options?: { isUpkeep: boolean }): Promise<Backend> {
  // Vacuuming or sorting a large table takes minutes.
  const db = await Connection.open(address, options?.isUpkeep ? 0 : undefined);
  const outages = new Outages();
  const appender = createAppender(db, outages);

  async function callAsOwner<Result>(lease: Lease, routine: string, ...values: unknown[]): Promise<Result> {
    await appender.settled(lease);
    return db.call(routine, lease.run, lease.epoch, ...values);
  }

  const leases: LeaseStore = {
    create: (run) => createRun(db, run),
    claim: (run, owner) => claim(db, run, owner),
    release: (lease, unlessMessages, obstacle) => callAsOwner(lease, "release", unlessMessages, obstacle),
    hasCallsInFlight: (pool) => hasCallsInFlight(db, pool),
    append: appender.append,
    draw: (lease, wanted, options) =>
      draw((...values) => callAsOwner(lease, "draw", ...values), wanted, options?.dryRun ?? false),
    async writeAsOwner(lease, ...statements) {
      await appender.settled(lease);
      const fence = sql`SELECT 1 FROM dept.check_lease${raw(ROUTINES_VERSION)}(${lease.run}, ${lease.epoch})`;
      return execute(db, fence, ...statements);
    },
    close: () => appender.settled().then(() => db.close()),
  };
  return {
    db: createDatabase(db),
    urgent: createUrgentDatabase(db),
    leases,
    outages,
    jobs: db.createJobQueue(),
    wasMigrated: db.wasMigrated,
  };
}
