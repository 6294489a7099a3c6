import type { Destination, NewNotification, Notice, NotificationStatus } from "../journal/notifications.ts";
import type { Decision } from "../journal/values.ts";
import { type Database, HAS_NOT_MOVED } from "./database.ts";
import { allOf, limitTo, oneOf, type Sql, sql, withoutNul } from "./sql.ts";

export interface Notification {
  id: string;
  destination: Destination;
  notice: Notice;
  status: NotificationStatus;
  created_at: number;
  sent_at: number | null;
  /** Why the last try to send or update it failed. */
  error: string | null;
  /** The id of the message that it went in. Those of a digest share it. */
  message: string | null;
  receipt?: Record<string, string>;
  /** It rises whenever its pending's verdict changes. The message is out of date while it is above `shown`. */
  revision: number;
  shown: number;
  /** For a budget: what had been spent by then, without the reservations of calls under way. */
  spent_usd: number | null;
}

export interface NotificationQuery {
  status?: NotificationStatus;
  /** Only those that have failed, or that wait after an error. */
  undelivered?: boolean;
  run?: string;
  /** A notification's id. Only older ones are given. */
  before?: string;
  limit: number;
}

type Row = Omit<Notification, "destination" | "notice" | "receipt"> &
  Pick<NewNotification, "channel" | "recipient" | "thread" | "json"> & { receipt: string | null };

const COLUMNS = sql`id, channel, recipient, thread, json, status, created_at, sent_at, error, message, receipt, revision, shown, spent_usd`;

function decode({ channel, recipient: to, thread, json, receipt, ...rest }: Row): Notification {
  const destination = { channel, to, ...(thread && { thread }) };
  return { ...rest, destination, notice: JSON.parse(json), receipt: receipt ? JSON.parse(receipt) : undefined };
}

const IS_UNDELIVERED = sql`status <> 'sent' AND error IS NOT NULL`;

const goesTo = ({ channel, to, thread = "" }: Destination): Sql =>
  sql`channel = ${channel} AND recipient = ${to} AND thread = ${thread}`;
const isAmong = (notifications: Notification[]): Sql => sql`id ${oneOf(notifications.map(({ id }) => id))}`;

/** The statements that save these, for the write that stores their cause. A run's own are saved with its events. */
export function saveNotifications(notifications: NewNotification[], condition = sql`true`): Sql[] {
  return notifications.map(
    ({ id, channel, recipient, thread, run, pending, json, error }) => sql`
      INSERT INTO dept.notifications (id, channel, recipient, thread, run, pending, json, error, status, created_at)
      SELECT ${id}, ${channel}, ${recipient}, ${thread}, ${run}, ${pending}, ${json}, ${error},
        ${error === null ? "waiting" : "failed"}, dept.now_ms()
      WHERE ${condition} AND NOT EXISTS (SELECT 1 FROM dept.notifications WHERE id = ${id}) ON CONFLICT (id) DO NOTHING`,
  );
}

/** What people are to be told through channels, and what they have been. */
export function createNotificationStore(db: Database) {
  const { indexedBy } = db.dialect;

  async function select(rest: Sql, read = db.all): Promise<Notification[]> {
    return (await read<Row>(sql`SELECT ${COLUMNS} FROM dept.notifications ${rest}`)).map(decode);
  }

  /** Marking the oldest lets its destination's next job begin, so all that go with it are marked in the same write. */
  function markShown(notifications: Notification[]): Sql[] {
    const revisions = new Set(notifications.map(({ revision }) => revision));
    return [...revisions].map((revision) => {
      const same = notifications.filter((one) => one.revision === revision);
      return sql`UPDATE dept.notifications SET shown = ${revision} WHERE ${isAmong(same)} AND shown < ${revision}`;
    });
  }

  return {
    /** Gives nothing once its run has moved to another store, which then sends it. */
    find: async (id: string) => (await select(sql`WHERE id = ${id} AND ${HAS_NOT_MOVED}`))[0],

    /** Newest first. */
    list({ status, undelivered, run, before, limit }: NotificationQuery): Promise<Notification[]> {
      const where = allOf(
        status !== undefined && sql`status = ${status}`,
        undelivered === true && IS_UNDELIVERED,
        run !== undefined && sql`run = ${run}`,
        before !== undefined && sql`number < (SELECT number FROM dept.notifications WHERE id = ${before})`,
      );
      return select(sql`WHERE ${where} ORDER BY number DESC ${limitTo(limit)}`, db.scan);
    },

    /** These three give the oldest first. */
    listWaiting(destination: Destination, limit: number): Promise<Notification[]> {
      return select(sql`${indexedBy("waiting_notifications")}
        WHERE status = 'waiting' AND ${goesTo(destination)} AND ${HAS_NOT_MOVED} ORDER BY number ${limitTo(limit)}`);
    },

    listInMessage: (message: string) => select(sql`WHERE message = ${message} ORDER BY number`),
    listAbout: (pending: string) => select(sql`WHERE pending = ${pending} ORDER BY number`),

    /** `posted` is the decision while its run has yet to take it in. */
    async findVerdict(pending: string): Promise<{ verdict?: Decision["verdict"]; posted?: Decision }> {
      const [row] = await db.all<{ verdict: Decision["verdict"] | null; letter: string | null }>(sql`
        SELECT verdict, letter FROM dept.pendings LEFT JOIN dept.inbox ON inbox.run = pendings.run AND subject = id
        WHERE id = ${pending}`);
      return { verdict: row?.verdict ?? undefined, posted: row?.letter ? JSON.parse(row.letter).decision : undefined };
    },

    /** How long ago the last message went there, if one has. */
    async findQuietMs(destination: Destination): Promise<number | undefined> {
      const [last] = await db.all<{ ms: number }>(sql`
        SELECT dept.now_ms() - sent_at AS ms FROM dept.notifications ${indexedBy("sent_notifications")}
        WHERE sent_at IS NOT NULL AND ${goesTo(destination)} ORDER BY sent_at DESC LIMIT 1`);
      return last?.ms;
    },

    /** Pass them as they were read before the message was made, so that a later decision still updates it. */
    async markSent(notifications: Notification[], message: string, receipt?: Record<string, string>): Promise<void> {
      await db.write(
        ...markShown(notifications),
        sql`UPDATE dept.notifications SET status = 'sent', sent_at = dept.now_ms(), error = NULL, message = ${message},
              receipt = ${receipt ? JSON.stringify(receipt) : null}
            WHERE ${isAmong(notifications)} AND status = 'waiting'`,
      );
    },

    /** With an error, the update has been given up. */
    async markUpdated(notifications: Notification[], error: string | null = null): Promise<void> {
      const note = sql`UPDATE dept.notifications SET error = ${withoutNul(error)} WHERE ${isAmong(notifications)}`;
      await db.write(note, ...markShown(notifications));
    },

    async noteError(notifications: Notification[], error: string): Promise<void> {
      await db.write(sql`UPDATE dept.notifications SET error = ${withoutNul(error)} WHERE ${isAmong(notifications)}`);
    },

    async markFailed(notifications: Notification[], error: string): Promise<void> {
      await db.write(sql`
        UPDATE dept.notifications SET status = 'failed', error = ${withoutNul(error)}
        WHERE ${isAmong(notifications)} AND status = 'waiting'`);
    },

    /** Makes those that have failed, or that wait after an error, due at once. Gives how many. */
    async retry(id?: string): Promise<number> {
      const where = allOf(sql`${IS_UNDELIVERED} AND recipient <> ''`, id !== undefined && sql`id = ${id}`);
      return (await db.write(sql`UPDATE dept.notifications SET status = 'waiting' WHERE ${where} RETURNING 1`)).length;
    },
  };
}
