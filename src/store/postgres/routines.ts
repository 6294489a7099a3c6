/** Starts and claims share this advisory lock. A batch of pruning, or the start of a move, holds it alone. */
export const STARTS = "hashtext('dept'), -2";
/** The states that a routine raises when it refuses. */
export const REFUSALS = { moved: "DP001", pruned: "DP002" };

const MOVED = `RAISE SQLSTATE '${REFUSALS.moved}'`;
const PLPGSQL = "LANGUAGE plpgsql SET search_path = dept AS";

/**
 * The writes that take more than one statement. Each locks its run's row first, so an append, a claim and a letter
 * for one run take turns and no wake-up is lost. Null from one that takes an epoch means that the lease is lost.
 * Leases and expiries go by the database's clock, so the machines' own need not agree.
 */
export const ROUTINES = `
  CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE AS
    $$ SELECT (extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

  -- A run's draws all go to one shard, whose lock comes before any of its rows, so no two runs can deadlock.
  CREATE FUNCTION sum_draw() RETURNS trigger ${PLPGSQL} $$
  DECLARE own int := coalesce(new.run, old.run) % 64;
  BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('dept'), own);
    INSERT INTO pools VALUES (coalesce(new.pool, old.pool), own, coalesce(new.amount, 0) - coalesce(old.amount, 0))
      ON CONFLICT (pool, shard) DO UPDATE SET total = pools.total + excluded.total;
    RETURN NULL;
  END $$;
  CREATE TRIGGER draw_summed AFTER INSERT OR UPDATE OR DELETE ON draws FOR EACH ROW EXECUTE FUNCTION sum_draw();

  CREATE FUNCTION index_event(r runs, c jsonb) RETURNS void ${PLPGSQL} $$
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
      INSERT INTO pendings (id, run, kind, json, expires_at)
        VALUES (c->>'id', r.id, c->>'kind', c->>'json', (c->>'expires_at')::bigint);
    WHEN 'verdict' THEN UPDATE pendings SET verdict = c->>'verdict' WHERE id = c->>'id';
    WHEN 'taken' THEN DELETE FROM inbox WHERE run = r.id AND subject = coalesce(c->>'subject', subject);
    WHEN 'news' THEN UPDATE subscriptions SET news = (c->>'id')::int WHERE run = r.id;
    WHEN 'use' THEN INSERT INTO uses VALUES (r.number, c->>'thing') ON CONFLICT DO NOTHING;
    END CASE;
  END $$;

  CREATE FUNCTION append(run_id text, own_epoch int, bodies text[], batch jsonb) RETURNS boolean ${PLPGSQL} $$
  DECLARE r runs; first int := batch->>'first'; last int := first + cardinality(bodies) - 1; next text := batch->>'status';
  BEGIN
    SELECT * INTO r FROM runs WHERE id = run_id AND epoch = own_epoch FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    IF r.last_id <> first - 1 THEN
      -- Only the same batch, sent again, is let pass.
      RETURN (SELECT true FROM events WHERE run = r.number AND id = last AND id = r.last_id AND json = bodies[cardinality(bodies)]);
    END IF;
    INSERT INTO events SELECT r.number, first + at - 1, body FROM unnest(bodies) WITH ORDINALITY AS given (body, at);
    PERFORM index_event(r, change) FROM jsonb_array_elements(batch->'changes') AS change;
    IF next = 'waiting' AND EXISTS (SELECT FROM inbox WHERE run = run_id) THEN next := 'working'; END IF;
    UPDATE runs SET last_id = last, status = next, degraded = (batch->>'degraded')::boolean,
      cost_usd = cost_usd + (batch->>'usd')::float8,
      changed_at = CASE WHEN status = next THEN changed_at ELSE (batch->>'at')::bigint END WHERE number = r.number;
    RETURN true;
  END $$;

  -- A lease that is still far from its end is not written, or every claim of a process would queue for one row.
  CREATE FUNCTION keep_lease(who jsonb) RETURNS void ${PLPGSQL} $$
  DECLARE until bigint := now_ms() + (who->>'lease_ms')::int;
  BEGIN
    IF EXISTS (SELECT FROM owners WHERE id = who->>'id' AND lease_until > until - 1000) THEN RETURN; END IF;
    INSERT INTO owners VALUES (who->>'id', who->>'machine', (who->>'pid')::int, until)
      ON CONFLICT (id) DO UPDATE SET lease_until = until;
  END $$;

  -- The ticket is the run's place in its context's queue. The holder is given when it is live, and is not dead_owner.
  CREATE FUNCTION claim(run_id text, who jsonb, dead_owner text) RETURNS jsonb ${PLPGSQL} $$
  DECLARE r runs; holder owners;
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(${STARTS});
    SELECT * INTO r FROM runs WHERE id = run_id FOR UPDATE;
    IF NOT FOUND THEN RETURN '{}'; END IF;
    IF r.moved IS NOT NULL THEN ${MOVED}; END IF;
    SELECT * INTO holder FROM owners
      WHERE id = r.owner AND lease_until > now_ms() AND id <> who->>'id' AND id IS DISTINCT FROM dead_owner;
    IF FOUND THEN RETURN jsonb_build_object('holder', holder); END IF;
    PERFORM FROM contexts WHERE id = r.context FOR UPDATE;
    PERFORM keep_lease(who);
    UPDATE runs SET epoch = epoch + 1, owner = who->>'id', ticket = nextval('tickets') WHERE number = r.number;
    RETURN jsonb_build_object('epoch', r.epoch + 1);
  END $$;

  CREATE FUNCTION release(run_id text, own_epoch int, unless_mail boolean) RETURNS boolean ${PLPGSQL} $$
  BEGIN
    PERFORM FROM runs WHERE id = run_id AND epoch = own_epoch FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    IF unless_mail AND EXISTS (SELECT FROM inbox WHERE run = run_id) AND
      EXISTS (SELECT FROM runs WHERE id = run_id AND owner IS NOT NULL) THEN RETURN false; END IF;
    UPDATE runs SET owner = NULL WHERE id = run_id;
    RETURN true;
  END $$;

  CREATE FUNCTION subscribe(run_id text, s jsonb) RETURNS void ${PLPGSQL} $$
  BEGIN
    INSERT INTO subscriptions (run, kind, id, settings, told)
      SELECT id, s->>'kind', s->>'id', s->>'settings', last_id FROM runs WHERE id = run_id FOR UPDATE
      ON CONFLICT (run, kind, id) DO UPDATE SET settings = excluded.settings, failures = 0, not_before = 0;
  END $$;

  CREATE FUNCTION create_run(n jsonb, pinned text, bodies text[], batch jsonb, copied text[], who jsonb)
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
      IF FOUND THEN RAISE SQLSTATE '${REFUSALS.pruned}'; END IF;
      INSERT INTO definitions VALUES (n->>'hash', pinned) ON CONFLICT DO NOTHING;
      INSERT INTO runs (id, context, name, caller, request_key, request_digest, started_at)
        VALUES (run_id, n->>'context', n->>'name', n->>'caller', n->>'key', n->>'digest', (n->>'at')::bigint);
      PERFORM append(run_id, 0, bodies, batch);
      IF n ? 'parent' THEN
        IF NOT EXISTS (SELECT FROM runs WHERE id = n->>'parent') THEN RAISE SQLSTATE '${REFUSALS.pruned}'; END IF;
        IF EXISTS (SELECT FROM runs WHERE id = n->>'parent' AND moved IS NOT NULL) THEN ${MOVED}; END IF;
        INSERT INTO uses SELECT number, thing FROM runs, jsonb_array_elements_text(n->'uses') AS thing WHERE id = run_id
          ON CONFLICT DO NOTHING;
        INSERT INTO forks (run, context, parent, family) VALUES (run_id, n->>'context', n->>'parent', n->>'family');
        -- Not through append, which would count them in the usage and the pools.
        INSERT INTO events SELECT number, last_id + at, body FROM runs, unnest(copied) WITH ORDINALITY AS given (body, at)
          WHERE id = run_id;
        UPDATE runs SET last_id = last_id + cardinality(copied) WHERE id = run_id;
      END IF;
      PERFORM subscribe(run_id, s) FROM jsonb_array_elements(n->'subscribers') AS s;
    END IF;
    RETURN CASE WHEN who IS NULL THEN '{}' ELSE claim(run_id, who, NULL) END;
  END $$;

  CREATE FUNCTION post(run_id text, about text, body text) RETURNS boolean ${PLPGSQL} $$
  DECLARE r runs;
  BEGIN
    SELECT * INTO r FROM runs WHERE id = run_id FOR UPDATE;
    IF r.moved IS NOT NULL THEN ${MOVED}; END IF;
    IF NOT FOUND OR r.status NOT IN ('working', 'waiting') THEN RETURN false; END IF;
    IF about = '' THEN UPDATE pendings SET verdict = 'void' WHERE run = run_id AND verdict IS NULL; END IF;
    INSERT INTO inbox (run, subject, letter) VALUES (run_id, about, body) ON CONFLICT DO NOTHING;
    UPDATE runs SET status = 'working', changed_at = now_ms() WHERE id = run_id AND status <> 'working';
    RETURN true;
  END $$;

  -- Sent again after its task has taken it in, a letter would stay in the inbox for good, and its run could never wait.
  CREATE FUNCTION post_once(run_id text, about text, body text, since int) RETURNS boolean ${PLPGSQL} $$
  DECLARE own bigint;
  BEGIN
    SELECT number INTO own FROM runs WHERE id = run_id FOR UPDATE;
    PERFORM FROM events WHERE run = own AND id > since AND strpos(json, '"mail":' || to_json(about)::text) > 0;
    IF FOUND THEN RETURN true; END IF;
    RETURN post(run_id, about, body);
  END $$;

  CREATE FUNCTION decide(pending_id text, wanted text, body text, if_expired text, sender text) RETURNS jsonb ${PLPGSQL} $$
  DECLARE p pendings; is_late boolean;
  BEGIN
    PERFORM FROM runs WHERE id = (SELECT run FROM pendings WHERE id = pending_id) FOR UPDATE;
    SELECT * INTO STRICT p FROM pendings WHERE id = pending_id;
    IF p.verdict IS NULL THEN
      is_late := coalesce(p.expires_at <= now_ms(), false);
      UPDATE pendings SET verdict = CASE WHEN is_late THEN 'expired' ELSE wanted END, decider = sender
        WHERE id = pending_id RETURNING * INTO p;
      PERFORM post(p.run, pending_id, CASE WHEN is_late THEN if_expired ELSE body END);
    END IF;
    RETURN jsonb_build_object('json', p.json, 'verdict', p.verdict, 'accepted', p.verdict = wanted AND p.decider IS NOT DISTINCT FROM sender);
  END $$;

  -- Those that look at one capped pool take turns. With no pools, it gives back what was drawn under the key.
  CREATE FUNCTION draw(run_id text, own_epoch int, own_key text, wanted float8, names text[], caps float8[], is_dry boolean)
    RETURNS jsonb ${PLPGSQL} $$
  DECLARE own bigint; used float8; capped text;
  BEGIN
    SELECT number INTO own FROM runs WHERE id = run_id AND epoch = own_epoch FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    FOR capped IN SELECT name FROM unnest(names, caps) AS given (name, cap) WHERE cap < 'Infinity' ORDER BY name LOOP
      PERFORM pg_advisory_xact_lock(hashtextextended('dept pool ' || capped, 0));
    END LOOP;
    FOR at IN 1 .. cardinality(names) LOOP
      used := coalesce((SELECT sum(total) FROM pools WHERE pool = names[at]), 0)
        - coalesce((SELECT amount FROM draws WHERE run = own AND key = own_key AND pool = names[at]), 0);
      IF used + wanted > caps[at] THEN RETURN jsonb_build_object('short', at - 1, 'used', used); END IF;
    END LOOP;
    IF NOT is_dry THEN
      DELETE FROM draws WHERE run = own AND key = own_key;
      INSERT INTO draws SELECT own, own_key, name, wanted FROM unnest(names) AS name;
    END IF;
    RETURN '{}';
  END $$;
`;
