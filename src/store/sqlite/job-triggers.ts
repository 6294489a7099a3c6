import { IS_DUE, JOB_KEY, NEEDS_NEW_JOB } from "../notification-schema.ts";

const QUEUE_NOTIFICATION = `INSERT INTO jobs (queue, subject, grp, key, place)
      SELECT 'notify', new.id, new.channel, ${JOB_KEY}, new.number WHERE ${IS_DUE};`;

/**
 * Part of the second migration. Each row that can have work to do has at most one job, which its trigger replaces in
 * the commit that changes the row.
 */
export const JOB_TRIGGERS = `
  ALTER TABLE runs ADD COLUMN obstacle TEXT;
  DROP INDEX expiring_pendings;
  DROP INDEX due_subscriptions;
  ALTER TABLE subscriptions DROP COLUMN failures;
  ALTER TABLE subscriptions DROP COLUMN not_before;

  -- Of the jobs with one key, only one is next, so those that wait behind it cost a poll nothing.
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    subject TEXT NOT NULL,
    grp TEXT NOT NULL DEFAULT '',
    key TEXT,
    place INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    is_next INTEGER NOT NULL DEFAULT 1,
    UNIQUE (queue, subject)
  ) STRICT;
  CREATE INDEX due_jobs ON jobs (queue, due_at DESC, place, grp) WHERE is_next;
  CREATE INDEX jobs_by_key ON jobs (key, is_next, place) WHERE key IS NOT NULL;
  CREATE TRIGGER job_added AFTER INSERT ON jobs WHEN new.key IS NOT NULL BEGIN
    UPDATE jobs SET is_next = 0 WHERE key = new.key AND is_next = 1 AND place > new.place AND attempts = 0;
    UPDATE jobs SET is_next = 0 WHERE id = new.id
      AND EXISTS (SELECT 1 FROM jobs WHERE key = new.key AND is_next = 1 AND id <> new.id);
  END;
  CREATE TRIGGER job_deleted AFTER DELETE ON jobs WHEN old.key IS NOT NULL AND old.is_next BEGIN
    UPDATE jobs SET is_next = 1 WHERE id = (SELECT id FROM jobs WHERE key = old.key AND is_next = 0 ORDER BY place LIMIT 1);
  END;

  -- Whoever sends a waiting run a message has a second in which to drive it themselves.
  CREATE TRIGGER run_left AFTER UPDATE OF owner, status ON runs WHEN new.owner IS NULL AND old.status <> '' BEGIN
    DELETE FROM jobs WHERE queue = 'run' AND subject = new.id;
    INSERT INTO jobs (queue, subject, grp, key, place, due_at)
      SELECT 'run', new.id, coalesce(new.obstacle, CASE WHEN new.crashes > old.crashes THEN '!orphans' END, new.caller, ''),
        new.context, new.number, iif(old.status = 'working', 0, round(unixepoch('subsec') * 1000) + 1000)
      WHERE new.status = 'working' AND new.moved IS NULL;
  END;

  CREATE TRIGGER pending_opened AFTER INSERT ON pendings WHEN new.expires_at IS NOT NULL AND new.verdict IS NULL BEGIN
    INSERT INTO jobs (queue, subject, due_at) VALUES ('expiry', new.id, new.expires_at);
  END;
  CREATE TRIGGER pending_changed AFTER UPDATE OF verdict ON pendings WHEN new.expires_at IS NOT NULL BEGIN
    DELETE FROM jobs WHERE queue = 'expiry' AND subject = new.id;
    INSERT INTO jobs (queue, subject, due_at) SELECT 'expiry', new.id, new.expires_at WHERE new.verdict IS NULL;
  END;

  CREATE TRIGGER schedule_changed AFTER UPDATE OF wake_at ON triggers BEGIN
    DELETE FROM jobs WHERE queue = 'schedule' AND subject = new.slug;
    INSERT INTO jobs (queue, subject, grp, due_at) SELECT 'schedule', new.slug, new.slug, new.wake_at WHERE new.wake_at IS NOT NULL;
  END;

  -- Newer events leave the job of an earlier one as it is.
  CREATE TRIGGER subscription_changed AFTER UPDATE OF news, told, settings ON subscriptions
    WHEN old.news <= old.told OR old.news = new.news BEGIN
    DELETE FROM jobs WHERE queue = new.kind AND subject = old.run || ' ' || old.told || ' ' || old.id;
    INSERT INTO jobs (queue, subject, grp, place)
      SELECT new.kind, id || ' ' || new.told || ' ' || new.id, coalesce(caller, ''), round(unixepoch('subsec') * 1000)
      FROM runs WHERE id = new.run AND new.news > new.told;
  END;
  CREATE TRIGGER subscription_deleted AFTER DELETE ON subscriptions BEGIN
    DELETE FROM jobs WHERE queue = old.kind AND subject = old.run || ' ' || old.told || ' ' || old.id;
  END;

  CREATE TRIGGER notification_added AFTER INSERT ON notifications BEGIN
    ${QUEUE_NOTIFICATION}
  END;
  CREATE TRIGGER notification_changed AFTER UPDATE OF status, revision, shown ON notifications WHEN ${NEEDS_NEW_JOB} BEGIN
    DELETE FROM jobs WHERE queue = 'notify' AND subject = new.id;
    ${QUEUE_NOTIFICATION}
  END;
  CREATE TRIGGER verdict_changed AFTER UPDATE OF verdict ON pendings WHEN old.verdict IS NOT new.verdict BEGIN
    UPDATE notifications SET revision = revision + 1 WHERE pending = new.id;
  END;

  UPDATE runs SET owner = NULL WHERE status = 'working' AND owner IS NULL;
  UPDATE pendings SET verdict = NULL WHERE verdict IS NULL AND expires_at IS NOT NULL;
  UPDATE subscriptions SET told = told WHERE news > told;
`;
