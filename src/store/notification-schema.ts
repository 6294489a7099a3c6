// The parts of the second migration that are the same in both stores.

/** A pool's total holds the reservations of calls under way, and this leaves them out. */
const SPENT_POOLS = `
  CREATE VIEW spent_pools AS SELECT pool, sum(total) - coalesce((
      SELECT sum(amount) FROM uncounted_calls AS uncounted CROSS JOIN calls CROSS JOIN draws
      WHERE calls.run = uncounted.run AND calls.message = uncounted.message AND NOT settled
        AND draws.run = calls.run AND key = calls.message AND draws.pool = pools.pool
    ), 0) AS usd FROM pools GROUP BY pool;`;

export const NOTIFICATION_INDEXES = `
  CREATE INDEX waiting_notifications ON notifications (channel, recipient, thread, number) WHERE status = 'waiting';
  CREATE INDEX sent_notifications ON notifications (channel, recipient, thread, sent_at) WHERE sent_at IS NOT NULL;
  CREATE INDEX troubled_notifications ON notifications (created_at) WHERE error IS NOT NULL;
  CREATE INDEX notifications_by_run ON notifications (run);
  CREATE INDEX notifications_by_pending ON notifications (pending) WHERE pending IS NOT NULL;
  CREATE INDEX notifications_by_message ON notifications (message) WHERE message IS NOT NULL;
  ${SPENT_POOLS}`;

/** In a trigger on `notifications`: the new row is to be sent, or its message to be updated. */
export const IS_DUE = "(new.status = 'waiting' OR new.receipt IS NOT NULL AND new.revision > new.shown)";

/** Jobs with one key are done one at a time: the messages to one destination, and the updates of one message. */
export const JOB_KEY = "'notify ' || coalesce(new.message, new.channel || ' ' || new.recipient || ' ' || new.thread)";

/** A verdict or an update leaves a job as it is while that is still to send the message, or a verdict while it is to update it. */
export const NEEDS_NEW_JOB = `CASE WHEN new.status = 'waiting' THEN old.revision = new.revision AND old.shown = new.shown
  ELSE old.revision = new.revision OR old.revision <= old.shown END`;
