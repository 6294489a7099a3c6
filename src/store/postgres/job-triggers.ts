import { IS_DUE, JOB_KEY, NEEDS_NEW_JOB } from "../notification-schema.ts";

/**
 * Part of the second migration. Each row that can have work to do has at most one job, which its trigger replaces in
 * the commit that changes the row. The jobs go straight into pg-boss's table, so that a write is still one request.
 */
export const JOB_TRIGGERS = `
  ALTER TABLE runs ADD COLUMN job uuid, ADD COLUMN obstacle text;
  ALTER TABLE pendings ADD COLUMN job uuid;
  ALTER TABLE subscriptions ADD COLUMN job uuid, DROP COLUMN failures, DROP COLUMN not_before;
  DROP INDEX expiring_pendings;

  -- pg-boss orders by created_on and waits for start_after. Neither is the time now, so a clock that is set changes nothing.
  -- The first counts from a recent day, since pg-boss keeps a job's age in 32 bits of seconds.
  CREATE FUNCTION enqueue(queue_name text, subject text, grp text, key text, place bigint, due_at bigint) RETURNS uuid
    LANGUAGE plpgsql SET search_path = dept AS $$
  DECLARE added uuid;
  BEGIN
    INSERT INTO job (name, data, group_id, singleton_key, created_on, start_after, keep_until, policy, retry_limit,
      retry_delay, retry_backoff, retry_delay_max, expire_seconds, heartbeat_seconds, dead_letter)
    SELECT name, jsonb_build_object('subject', subject), grp, key, timestamptz '2026-01-01Z' + place * interval '1 us',
      to_timestamp(due_at / 1000.0), '2900-01-01', policy, retry_limit, retry_delay, retry_backoff, retry_delay_max,
      expire_seconds, heartbeat_seconds, dead_letter
    FROM queue WHERE name = queue_name RETURNING id INTO STRICT added;
    IF due_at = 0 THEN PERFORM pg_notify('dept_jobs', queue_name); END IF;
    RETURN added;
  END $$;

  -- Whoever sends a waiting run a message has a second in which to drive it themselves.
  CREATE FUNCTION queue_run() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  BEGIN
    IF old.job IS NOT NULL THEN DELETE FROM job WHERE name = 'run' AND id = old.job; END IF;
    new.job := NULL;
    IF new.status = 'working' AND new.moved IS NULL THEN
      new.job := enqueue('run', new.id, coalesce(new.obstacle, CASE WHEN new.crashes > old.crashes THEN '!orphans' END, new.caller, ''),
        new.context, new.number, CASE WHEN old.status = 'working' THEN 0 ELSE now_ms() + 1000 END);
    END IF;
    RETURN new;
  END $$;
  CREATE TRIGGER run_left BEFORE UPDATE OF owner, status ON runs FOR EACH ROW
    WHEN (new.owner IS NULL AND old.status <> '' AND (new.status = 'working' OR old.job IS NOT NULL))
    EXECUTE FUNCTION queue_run();

  CREATE FUNCTION queue_expiry() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  BEGIN
    IF new.job IS NOT NULL THEN DELETE FROM job WHERE name = 'expiry' AND id = new.job; END IF;
    new.job := CASE WHEN new.verdict IS NULL THEN enqueue('expiry', new.id, '', NULL, new.expires_at, new.expires_at) END;
    RETURN new;
  END $$;
  CREATE TRIGGER pending_changed BEFORE INSERT OR UPDATE OF verdict ON pendings FOR EACH ROW
    WHEN (new.expires_at IS NOT NULL) EXECUTE FUNCTION queue_expiry();

  CREATE FUNCTION queue_schedule() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  BEGIN
    IF old.job IS NOT NULL THEN DELETE FROM job WHERE name = 'schedule' AND id = old.job; END IF;
    new.job := CASE WHEN new.wake_at IS NOT NULL THEN enqueue('schedule', new.slug, new.slug, NULL, new.wake_at, new.wake_at) END;
    RETURN new;
  END $$;
  CREATE TRIGGER schedule_changed BEFORE UPDATE OF wake_at ON triggers FOR EACH ROW EXECUTE FUNCTION queue_schedule();

  -- Newer events leave the job of an earlier one as it is.
  CREATE FUNCTION queue_delivery() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  BEGIN
    IF old.job IS NOT NULL AND old.news <> new.news THEN RETURN new; END IF;
    IF old.job IS NOT NULL THEN DELETE FROM job WHERE name = old.kind AND id = old.job; END IF;
    IF TG_OP = 'DELETE' THEN RETURN old; END IF;
    new.job := (SELECT enqueue(new.kind, concat_ws(' ', id, new.told, new.id), coalesce(caller, ''), NULL, now_ms(), 0)
      FROM runs WHERE id = new.run AND new.news > new.told);
    RETURN new;
  END $$;
  CREATE TRIGGER subscription_changed BEFORE UPDATE OF news, told, settings OR DELETE ON subscriptions FOR EACH ROW
    EXECUTE FUNCTION queue_delivery();

  CREATE FUNCTION queue_notification() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  BEGIN
    IF new.job IS NOT NULL THEN DELETE FROM job WHERE name = 'notify' AND id = new.job; END IF;
    new.job := CASE WHEN ${IS_DUE} THEN enqueue('notify', new.id, new.channel, ${JOB_KEY}, new.number, 0) END;
    RETURN new;
  END $$;
  CREATE TRIGGER notification_added BEFORE INSERT ON notifications FOR EACH ROW EXECUTE FUNCTION queue_notification();
  CREATE TRIGGER notification_changed BEFORE UPDATE OF status, revision, shown ON notifications FOR EACH ROW
    WHEN (${NEEDS_NEW_JOB}) EXECUTE FUNCTION queue_notification();
  CREATE FUNCTION revise_notifications() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN UPDATE dept.notifications SET revision = revision + 1 WHERE pending = new.id; RETURN NULL; END $$;
  CREATE TRIGGER verdict_changed AFTER UPDATE OF verdict ON pendings FOR EACH ROW
    WHEN (old.verdict IS DISTINCT FROM new.verdict) EXECUTE FUNCTION revise_notifications();

  UPDATE runs SET owner = NULL WHERE status = 'working' AND owner IS NULL;
  UPDATE pendings SET verdict = NULL WHERE verdict IS NULL AND expires_at IS NOT NULL;
  UPDATE subscriptions SET told = told WHERE news > told;
`;
