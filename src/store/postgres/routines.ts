import { createHash } from "node:crypto";
import { BEAT_MS, LEASE_MS, SUSPECT_CRASHES } from "../../journal/lease.ts";
import { IS_SUSPECT } from "../database.ts";
import { FORGET_MS } from "../owners.ts";
import { defineDraw } from "./draw.ts";

/** Starts and claims share this advisory lock. A batch of pruning, or the start of a move, holds it alone. */
export const STARTS = "hashtext('dept'), -2";
/** The states that a routine raises when it refuses. */
export const REFUSALS = { moved: "DP001", pruned: "DP002", leaseLost: "DP003" };

const MOVED = `RAISE SQLSTATE '${REFUSALS.moved}'`;
const PRUNED = `RAISE SQLSTATE '${REFUSALS.pruned}'`;
const LEASE_LOST = `RAISE SQLSTATE '${REFUSALS.leaseLost}' USING DETAIL = run_id`;
const PLPGSQL = "LANGUAGE plpgsql SET search_path = dept AS";

/**
 * Leases and appends, each in one round trip and with its plans kept. Each routine locks its run's row first, so an
 * append, a claim and a message for one run take turns and no wake-up is lost. Every name ends in `v`, the version.
 */
const defineRoutines = (v: string): string => `
  -- Every write calls it, so it saves the cost of setting a search path.
  CREATE FUNCTION check_lease${v}(run_id text, own_epoch int) RETURNS runs LANGUAGE plpgsql AS $$
  DECLARE r dept.runs;
  BEGIN
    SELECT * INTO r FROM dept.runs WHERE id = run_id AND epoch = own_epoch FOR UPDATE;
    IF NOT FOUND THEN ${LEASE_LOST}; END IF;
    RETURN r;
  END $$;

  CREATE FUNCTION apply_change${v}(r runs, c jsonb) RETURNS void ${PLPGSQL} $$
  DECLARE usd float8 := c->>'usd';
  BEGIN
    CASE c->>'is'
    WHEN 'call' THEN
      INSERT INTO calls VALUES (r.number, c->>'message', c->>'day', c->>'member', c->>'agent', c->>'caller', c->>'model',
        (c->>'input')::bigint, (c->>'output')::bigint, usd);
      IF usd > 0 AND NOT EXISTS (SELECT FROM draws WHERE run = r.number AND key = c->>'message') THEN
        INSERT INTO draws VALUES (r.number, c->>'message', c->>'pool', usd);
      END IF;
    WHEN 'charge' THEN
      UPDATE calls SET input_tokens = (c->>'input')::bigint, output_tokens = (c->>'output')::bigint, cost_usd = usd,
        estimated = (c->>'estimated')::boolean, settled = true WHERE run = r.number AND message = c->>'message';
      UPDATE draws SET amount = usd WHERE run = r.number AND key = c->>'message';
    WHEN 'pending' THEN
      INSERT INTO pendings (id, run, kind, json, terms, starter, opened_at, expires_at)
        VALUES (c->>'id', r.id, c->>'kind', c->>'json', c->>'terms', c->>'starter',
          (c->>'at')::bigint, (c->>'expires_at')::bigint);
    WHEN 'cause' THEN UPDATE runs SET cause = c->>'cause' WHERE number = r.number;
    WHEN 'verdict' THEN UPDATE pendings SET verdict = c->>'verdict' WHERE id = c->>'id';
    WHEN 'taken' THEN DELETE FROM inbox WHERE run = r.id AND subject = coalesce(c->>'subject', subject);
    WHEN 'notification' THEN UPDATE subscriptions SET news = (c->>'id')::int WHERE run = r.id;
    WHEN 'notice' THEN
      IF EXISTS (SELECT FROM notifications WHERE id = c->>'id') THEN RETURN; END IF;
      IF c ? 'threshold' THEN
        -- The total is the cheaper to read, and is never the lower.
        usd := (SELECT coalesce(sum(total), 0) FROM pools WHERE pool = c->'threshold'->>'pool');
        IF usd < (c->'threshold'->>'usd')::float8 THEN RETURN; END IF;
        usd := coalesce((SELECT spent.usd FROM spent_pools AS spent WHERE pool = c->'threshold'->>'pool'), 0);
        IF usd < (c->'threshold'->>'usd')::float8 THEN RETURN; END IF;
      END IF;
      INSERT INTO notifications (id, channel, recipient, thread, run, pending, json, error, spent_usd, status, created_at)
        VALUES (c->>'id', c->>'channel', c->>'recipient', c->>'thread', c->>'run', c->>'pending', c->>'json', c->>'error', usd,
          CASE WHEN c->>'error' IS NULL THEN 'waiting' ELSE 'failed' END, now_ms()) ON CONFLICT DO NOTHING;
    WHEN 'aside' THEN UPDATE runs SET aside_at = (c->>'id')::int, alone_since = NULL WHERE number = r.number;
    WHEN 'reopened' THEN
      UPDATE runs SET aside_at = NULL, crashes = ${SUSPECT_CRASHES} WHERE number = r.number AND aside_at IS NOT NULL;
    WHEN 'outline' THEN INSERT INTO outlines VALUES (r.number, (c->>'id')::int, c->>'json');
    WHEN 'use' THEN INSERT INTO uses VALUES (r.number, c->>'thing') ON CONFLICT DO NOTHING;
    END CASE;
  END $$;

  CREATE FUNCTION append${v}(run_id text, own_epoch int, bodies text[], batch jsonb) RETURNS void ${PLPGSQL} $$
  DECLARE r runs; first int := batch->>'first'; last int := first + cardinality(bodies) - 1; next text := batch->>'status';
  BEGIN
    r := check_lease${v}(run_id, own_epoch);
    IF r.last_id <> first - 1 THEN
      -- Only the same batch, sent again, is let pass.
      PERFORM FROM events WHERE run = r.number AND id = last AND id = r.last_id AND json = bodies[cardinality(bodies)];
      IF FOUND THEN RETURN; END IF;
      ${LEASE_LOST};
    END IF;
    INSERT INTO events SELECT r.number, first + at - 1, body FROM unnest(bodies) WITH ORDINALITY AS given (body, at);
    PERFORM apply_change${v}(r, change) FROM jsonb_array_elements(batch->'changes') AS change;
    IF next = 'waiting' AND EXISTS (SELECT FROM inbox WHERE run = run_id) THEN next := 'working'; END IF;
    UPDATE runs SET last_id = last, status = next, degraded = (batch->>'degraded')::boolean, is_indexed = false,
      cost_usd = cost_usd + (batch->>'usd')::float8,
      changed_at = CASE WHEN status = next THEN changed_at ELSE (batch->>'at')::bigint END WHERE number = r.number;
  END $$;

  -- Part of every claim. A lease that was just renewed is not written, or a process's claims would queue for one row.
  CREATE FUNCTION keep_lease${v}(who jsonb) RETURNS void ${PLPGSQL} $$
  DECLARE until bigint := now_ms() + ${LEASE_MS}; known bigint := (SELECT lease_until FROM owners WHERE id = who->>'id');
  BEGIN
    IF abs(until - known) < ${2 * BEAT_MS} THEN RETURN; END IF;
    IF known IS NULL THEN
      DELETE FROM owners WHERE id IN (SELECT id FROM owners WHERE abs(lease_until) < until - ${FORGET_MS}
        AND NOT EXISTS (SELECT FROM runs WHERE owner = owners.id) FOR UPDATE SKIP LOCKED);
    END IF;
    INSERT INTO owners VALUES (who->>'id', who->>'machine', (who->>'pid')::int, until)
      ON CONFLICT (id) DO UPDATE SET lease_until = until;
  END $$;

  -- The ticket is the run's place in its context's queue.
  CREATE FUNCTION claim${v}(run_id text, who jsonb) RETURNS jsonb ${PLPGSQL} $$
  DECLARE r runs;
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(${STARTS});
    SELECT * INTO r FROM runs WHERE id = run_id FOR UPDATE;
    IF NOT FOUND THEN RETURN '{}'; END IF;
    IF r.moved IS NOT NULL THEN ${MOVED}; END IF;
    IF r.owner <> who->>'id' AND EXISTS (SELECT FROM live_owners WHERE id = r.owner) THEN RETURN '{}'; END IF;
    PERFORM FROM contexts WHERE id = r.context FOR UPDATE;
    PERFORM keep_lease${v}(who);
    IF r.owner <> who->>'id' THEN r.crashes := r.crashes + 1; END IF;
    UPDATE runs SET epoch = epoch + 1, owner = who->>'id', ticket = nextval('tickets'), crashes = r.crashes
      WHERE number = r.number;
    RETURN jsonb_build_object('epoch', r.epoch + 1, 'crashes', r.crashes);
  END $$;

  CREATE FUNCTION release${v}(run_id text, own_epoch int, unless_messages boolean, own_obstacle text)
    RETURNS boolean ${PLPGSQL} $$
  DECLARE r runs := check_lease${v}(run_id, own_epoch);
  BEGIN
    IF unless_messages AND r.owner IS NOT NULL AND EXISTS (SELECT FROM inbox WHERE run = run_id) THEN RETURN false; END IF;
    UPDATE runs SET owner = NULL, obstacle = own_obstacle,
        crashes = CASE WHEN ${IS_SUSPECT} OR own_obstacle IS NOT NULL THEN crashes ELSE 0 END
      WHERE id = run_id;
    RETURN true;
  END $$;

  CREATE FUNCTION create_run${v}(n jsonb, pinned text, bodies text[], batch jsonb, copied text[], who jsonb)
    RETURNS jsonb ${PLPGSQL} $$
  DECLARE run_id text := n->>'id'; earlier text; known contexts;
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(${STARTS});
    IF NOT EXISTS (SELECT FROM runs WHERE id = run_id) THEN
      IF n ? 'key' THEN PERFORM pg_advisory_xact_lock(hashtextextended('dept ' || (n->>'key'), 0)); END IF;
      SELECT id INTO earlier FROM runs WHERE request_key = n->>'key';
      IF FOUND THEN RETURN jsonb_build_object('earlier', earlier); END IF;
      INSERT INTO contexts VALUES (n->>'context', n->>'name', n->>'vars') ON CONFLICT DO NOTHING;
      SELECT * INTO known FROM contexts WHERE id = n->>'context' FOR UPDATE;
      IF (known.name, known.vars) <> (n->>'name', n->>'vars') THEN RETURN jsonb_build_object('taken_by', known.name); END IF;
      IF EXISTS (SELECT FROM runs WHERE context = n->>'context' AND moved IS NOT NULL) THEN ${MOVED}; END IF;
      PERFORM FROM jsonb_array_elements_text(n->'files') AS file WHERE NOT EXISTS (SELECT FROM files WHERE id = file);
      IF FOUND THEN ${PRUNED}; END IF;
      INSERT INTO definitions VALUES (n->>'hash', pinned) ON CONFLICT DO NOTHING;
      INSERT INTO runs (id, context, name, caller, request_key, request_digest, started_at, is_trial)
        VALUES (run_id, n->>'context', n->>'name', n->>'caller', n->>'key', n->>'digest', (n->>'at')::bigint,
          (n->>'is_trial')::boolean);
      PERFORM append${v}(run_id, 0, bodies, batch);
      IF n ? 'parent' THEN
        IF NOT EXISTS (SELECT FROM runs WHERE id = n->>'parent') THEN ${PRUNED}; END IF;
        IF EXISTS (SELECT FROM runs WHERE id = n->>'parent' AND moved IS NOT NULL) THEN ${MOVED}; END IF;
        INSERT INTO uses SELECT number, thing FROM runs, jsonb_array_elements_text(n->'uses') AS thing WHERE id = run_id
          ON CONFLICT DO NOTHING;
        INSERT INTO forks (run, context, parent, family) VALUES (run_id, n->>'context', n->>'parent', n->>'family');
        -- Not through append, which would count them in the usage and the pools.
        INSERT INTO events SELECT number, last_id + at, body FROM runs, unnest(copied) WITH ORDINALITY AS given (body, at)
          WHERE id = run_id;
        UPDATE runs SET last_id = last_id + cardinality(copied) WHERE id = run_id;
      END IF;
      INSERT INTO subscriptions (run, kind, id, settings, told)
        SELECT id, s->>'kind', s->>'id', s->>'settings', last_id FROM runs, jsonb_array_elements(n->'subscribers') AS s
        WHERE id = run_id ON CONFLICT DO NOTHING;
      IF who IS NULL THEN PERFORM release${v}(run_id, 0, false, NULL); END IF;
    END IF;
    RETURN CASE WHEN who IS NULL THEN '{}' ELSE claim${v}(run_id, who) END;
  END $$;
${defineDraw(v)}`;

/**
 * The version is a digest of the routines' text. So an edit makes new routines, which are installed at the next start,
 * and no Dept ever replaces or calls those of another.
 */
export const ROUTINES_VERSION = `_${createHash("sha256").update(defineRoutines("")).digest("hex").slice(0, 12)}`;
export const ROUTINES = defineRoutines(ROUTINES_VERSION);

/** Drops the routines of every version. */
export const DROP_ROUTINES = `
  DO $$ DECLARE routine regprocedure;
  BEGIN
    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'dept'::regnamespace AND proname ~ '_[0-9a-f]{12}$' LOOP
      EXECUTE 'DROP FUNCTION ' || routine;
    END LOOP;
  END $$;
`;
