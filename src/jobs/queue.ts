/**
 * What must happen later or elsewhere. A failed job is tried again, with waits that double from a second, and goes to
 * its queue's dead letters after the last retry.
 */
export const QUEUES = {
  /** Advances a run. Those of one context are taken one at a time, oldest first. */
  run: { retries: 20, longestWaitSecs: 30, isOrdered: true },
  /** Records that a pending has expired. */
  expiry: { retries: 20, longestWaitSecs: 30, isOrdered: false },
  /** Moves a trigger's schedule on, and starts the runs that are due. */
  schedule: { retries: 20, longestWaitSecs: 30, isOrdered: false },
  /** Each delivers a subscriber's next notification. The retries span about three days. */
  webhook: { retries: 83, longestWaitSecs: 3600, isOrdered: false },
  a2a: { retries: 83, longestWaitSecs: 3600, isOrdered: false },
  /** Sends or updates a message through a channel, in order for each destination. These span about three days too. */
  notify: { retries: 300, longestWaitSecs: 900, isOrdered: true },
};

export type QueueName = keyof typeof QUEUES;

/** A job whose hold is not renewed for this long is given to another process. */
export const HOLD_SECS = 10;

export const nameDeadLetters = (queue: QueueName): string => `${queue}-dead`;

/** Begins the name of a group of runs that met one obstacle. No caller's name does. */
export const OBSTACLE = "!";
/** The group of runs whose process died. They were let in once, so they do not wait for their callers' shares again. */
export const ORPHANS = "!orphans";

export interface Job {
  id: string;
  /** The id of the run, the pending, the subscription or the notification that it is about. */
  subject: string;
  /** The run's caller, or "" for the operator. Groups get fair shares. */
  group: string;
  /** How many times it was taken before. */
  retries: number;
}

/**
 * Nothing here adds a job. The store's triggers do, in the commit that makes one due, and delete it in the commit that
 * makes it needless. A job may be done twice, so what it does is fenced by the store.
 */
export interface JobQueue {
  /** `onAdded` hears of new jobs, where the database can tell, and `onError` of upkeep that has failed. */
  start(onAdded: (queue: QueueName) => void, onError: (error: unknown) => void): void;
  /** Whether `onAdded` is being called, so that a poll is needed only for timers. */
  isListening(): boolean;
  /** Those of these queues, or dead letters, that may have a job due. One query answers for all, so an idle poll is cheap. */
  listDue(queues: string[]): Promise<string[]>;
  /** Holds and gives up to `limit` jobs that are due. */
  take(queue: QueueName, limit: number, skippedGroups: string[]): Promise<Job[]>;
  renew(queue: QueueName, jobs: Job[]): Promise<void>;
  complete(queue: QueueName, job: Job): Promise<void>;
  /** It waits for at least `waitMs`, up to its queue's longest wait. */
  retry(queue: QueueName, job: Job, waitMs?: number): Promise<void>;
  /** Calls `settle` with the subject of each dead letter, and deletes those for which it succeeds. */
  settleDeadLetters(queue: QueueName, settle: (subject: string) => Promise<void>): Promise<void>;
  stop(): Promise<void>;
}
