import type { JobQueue } from "../jobs/queue.ts";
import type { Lease, Owner } from "../journal/lease.ts";
import { createAccessStore } from "./access.ts";
import { createActionStore } from "./actions.ts";
import { createContentStore } from "./content.ts";
import type { Database } from "./database.ts";
import { createDeliveryStore } from "./deliveries.ts";
import { createEventReader } from "./events.ts";
import { createIdReader } from "./ids.ts";
import { createInbox } from "./inbox.ts";
import type { LeaseStore } from "./lease-store.ts";
import { createMarkStore } from "./marks.ts";
import { createMemoryStore } from "./memories/memories.ts";
import { createNotificationStore } from "./notifications.ts";
import type { Outages } from "./outages.ts";
import { createOverviewReader } from "./overview.ts";
import { createOwnerStore, type UrgentDatabase } from "./owners.ts";
import { createPendingReader } from "./pendings.ts";
import { createQueuedRuns } from "./queued-runs.ts";
import { createRunStore } from "./runs.ts";
import { createRunIndex } from "./search/run-index.ts";
import { createSecretStore } from "./secrets.ts";
import { createSignInStore } from "./sign-ins.ts";
import { createSubscriptionStore } from "./subscriptions.ts";
import { createSuspectStore } from "./suspects.ts";
import { createTriggerStore } from "./triggers.ts";
import { createUsageStore } from "./usage.ts";
import { type Audience, createWorkspaceStore } from "./workspaces.ts";

/** What each kind of database provides. The rest of the store is written once, over these. */
export interface Backend {
  db: Database;
  urgent: UrgentDatabase;
  leases: LeaseStore;
  jobs: JobQueue;
  outages: Outages;
  /** Opening it has taken an older format up to this one. */
  wasMigrated: boolean;
}

/** Every write is synced to disk before its promise resolves. In an outage, `append` waits and all the rest soon fail. */
export type Store = ReturnType<typeof createStore>;

export function createStore({ db, urgent, leases, jobs, outages }: Backend, audience: Audience) {
  const { create, writeAsOwner, ...leaseMethods } = leases;
  const owners = createOwnerStore(urgent, db);
  return {
    ...leaseMethods,
    ...owners,
    outages,
    /** Throws LeaseLost unless it is the run's newest. */
    checkLease: (lease: Lease): Promise<unknown> => writeAsOwner(lease),
    /** Also takes the run from an owner that is dead, but that nobody had yet declared so. */
    async claim(run: string, owner: Owner): Promise<Lease | undefined> {
      return (
        (await leases.claim(run, owner)) ?? ((await owners.isAbandoned(run)) ? leases.claim(run, owner) : undefined)
      );
    },
    ...createRunStore(db, create),
    ...createRunIndex(db),
    ...createQueuedRuns(db),
    ...createEventReader(db),
    ...createPendingReader(db),
    ...createIdReader(db),
    ...createInbox(db),
    ...createContentStore(db),
    ...createUsageStore(db, writeAsOwner),
    probe: db.probe,
    jobs,
    access: createAccessStore(db),
    actions: createActionStore(db),
    deliveries: createDeliveryStore(db),
    secrets: createSecretStore(db),
    marks: createMarkStore(db, writeAsOwner),
    workspaces: createWorkspaceStore(db, writeAsOwner, audience),
    memories: createMemoryStore(db, writeAsOwner),
    overview: createOverviewReader(db),
    suspects: createSuspectStore(db),
    triggers: createTriggerStore(db),
    signIns: createSignInStore(db),
    subscriptions: createSubscriptionStore(db),
    notifications: createNotificationStore(db),
  };
}
