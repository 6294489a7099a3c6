import { NOTIFICATION_INDEXES } from "../notification-schema.ts";
import { JOB_TRIGGERS } from "./job-triggers.ts";

/**
 * Each entry takes the schema `dept` one version up, and is never edited once released. The tables are those of the
 * SQLite store, but that a pool is summed over shards so that runs do not queue for one row.
 * JSON is kept as text, since jsonb refuses some strings that a model can write.
 */
export const MIGRATIONS = [
  `
  CREATE TABLE definitions (hash text PRIMARY KEY, json text NOT NULL, kept_at bigint NOT NULL DEFAULT 0);
  CREATE TABLE contexts (id text PRIMARY KEY, name text NOT NULL, vars text NOT NULL);
  CREATE TABLE owners (id text PRIMARY KEY, machine text NOT NULL, pid int NOT NULL, lease_until bigint NOT NULL);
  CREATE SEQUENCE tickets;

  CREATE TABLE runs (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL UNIQUE,
    context text NOT NULL,
    name text NOT NULL,
    caller text,
    request_key text UNIQUE,
    request_digest text,
    status text NOT NULL DEFAULT '',
    degraded boolean NOT NULL DEFAULT false,
    cost_usd float8 NOT NULL DEFAULT 0,
    started_at bigint NOT NULL,
    changed_at bigint NOT NULL DEFAULT 0,
    last_id int NOT NULL DEFAULT 0,
    epoch int NOT NULL DEFAULT 0,
    ticket bigint NOT NULL DEFAULT 0,
    owner text,
    moved bigint
  ) WITH (fillfactor = 80);
  CREATE INDEX runs_by_context ON runs (context, number);
  CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX runs_by_caller ON runs (caller, number) WHERE caller IS NOT NULL;
  CREATE INDEX runs_by_status ON runs (status, number);
  CREATE INDEX runs_by_name ON runs (name, number);
  CREATE INDEX runs_by_change ON runs (caller, name, changed_at, number) WHERE caller IS NOT NULL;
  CREATE INDEX degraded_runs ON runs (number) WHERE degraded;
  CREATE INDEX moved_runs ON runs (context) WHERE moved IS NOT NULL;
  CREATE INDEX runs_by_digest ON runs (request_digest, caller, number) WHERE request_digest IS NOT NULL;

  CREATE TABLE forks (
    number bigint GENERATED ALWAYS AS IDENTITY, run text PRIMARY KEY, context text NOT NULL UNIQUE, parent text NOT NULL, family text NOT NULL
  );
  CREATE INDEX forks_by_family ON forks (family);
  CREATE INDEX forks_by_parent ON forks (parent);

  CREATE TABLE events (run bigint NOT NULL, id int NOT NULL, json text NOT NULL, PRIMARY KEY (run, id));

  -- decider tells a decision that is sent again from another one.
  CREATE TABLE pendings (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text PRIMARY KEY,
    run text NOT NULL,
    kind text NOT NULL,
    json text NOT NULL,
    expires_at bigint,
    verdict text,
    decider text
  );
  CREATE INDEX pendings_by_run ON pendings (run);
  CREATE INDEX open_pendings ON pendings (number) WHERE verdict IS NULL;
  CREATE INDEX expiring_pendings ON pendings (expires_at) WHERE verdict IS NULL AND expires_at IS NOT NULL;

  CREATE TABLE inbox (
    number bigint GENERATED ALWAYS AS IDENTITY, run text, subject text, letter text NOT NULL, PRIMARY KEY (run, subject)
  );

  CREATE TABLE calls (
    run bigint NOT NULL,
    message text NOT NULL,
    day text NOT NULL,
    member text NOT NULL,
    agent text NOT NULL,
    caller text,
    model text NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd float8 NOT NULL,
    estimated boolean NOT NULL DEFAULT true,
    settled boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run, message)
  );

  CREATE TABLE past_usage (
    day text, name text, member text, agent text, caller text, model text,
    calls bigint NOT NULL, input_tokens bigint NOT NULL, output_tokens bigint NOT NULL, cost_usd float8 NOT NULL,
    estimated boolean NOT NULL,
    PRIMARY KEY (day, name, member, agent, caller, model)
  );
  CREATE TABLE uses (run bigint, thing text, PRIMARY KEY (run, thing));
  CREATE INDEX uses_by_thing ON uses (thing);

  CREATE TABLE draws (run bigint, key text, pool text, amount float8 NOT NULL, PRIMARY KEY (run, key, pool));
  CREATE TABLE pools (pool text, shard int, total float8 NOT NULL, PRIMARY KEY (pool, shard));

  CREATE TABLE files (
    id text PRIMARY KEY,
    owner text,
    name text NOT NULL,
    media_type text NOT NULL,
    size int NOT NULL,
    sha256 text NOT NULL,
    created_at bigint NOT NULL,
    bytes bytea NOT NULL
  );

  CREATE TABLE identities (
    name text COLLATE "C" PRIMARY KEY, role text NOT NULL, vars text NOT NULL, requests_per_minute bigint, max_daily_usd float8
  );
  CREATE TABLE tokens (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text PRIMARY KEY,
    hash text NOT NULL UNIQUE,
    name text NOT NULL,
    target text,
    created_at text NOT NULL,
    expires_at text,
    revoked boolean NOT NULL DEFAULT false
  );
  CREATE TABLE sessions (hash text PRIMARY KEY, token text NOT NULL, expires_at bigint NOT NULL);
  CREATE TABLE exposures (name text COLLATE "C" PRIMARY KEY, direct_replies boolean NOT NULL);
  CREATE TABLE grants (caller text COLLATE "C", target text COLLATE "C", PRIMARY KEY (caller, target));

  CREATE TABLE subscriptions (
    run text,
    kind text,
    id text COLLATE "C",
    settings text NOT NULL,
    news int NOT NULL DEFAULT 0,
    told int NOT NULL,
    failures int NOT NULL DEFAULT 0,
    not_before bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (run, kind, id)
  );
  CREATE INDEX due_subscriptions ON subscriptions (kind, not_before) WHERE news > told;

  CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE AS
    $$ SELECT (extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

  -- A run's draws all go to one shard, whose lock comes before any of its rows, so no two runs can deadlock.
  CREATE FUNCTION sum_draw() RETURNS trigger LANGUAGE plpgsql SET search_path = dept AS $$
  DECLARE own int := coalesce(new.run, old.run) % 64;
  BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('dept'), own);
    INSERT INTO pools VALUES (coalesce(new.pool, old.pool), own, coalesce(new.amount, 0) - coalesce(old.amount, 0))
      ON CONFLICT (pool, shard) DO UPDATE SET total = pools.total + excluded.total;
    RETURN NULL;
  END $$;
  CREATE TRIGGER draw_summed AFTER INSERT OR UPDATE OR DELETE ON draws FOR EACH ROW EXECUTE FUNCTION sum_draw();
  `,
  `
  -- The routines of format 1 had no version in their names.
  DROP FUNCTION IF EXISTS index_event, append, keep_lease, claim, release, subscribe, create_run, post, post_once, decide, draw;
  -- How many times in a row the run's owner has died holding it.
  ALTER TABLE runs ADD COLUMN crashes int NOT NULL DEFAULT 0;
  -- That count when it was first driven with no other suspect, and the id of the event that set it aside.
  ALTER TABLE runs ADD COLUMN alone_since int;
  ALTER TABLE runs ADD COLUMN aside_at int;
  -- Suspects with the same label share a process.
  ALTER TABLE runs ADD COLUMN suspect_group text;
  CREATE INDEX held_runs_by_context ON runs (context, ticket) WHERE owner IS NOT NULL;
  ALTER TABLE owners ADD COLUMN probes int NOT NULL DEFAULT 0;
  INSERT INTO owners SELECT DISTINCT owner, '', 0, 0 FROM runs WHERE owner IS NOT NULL ON CONFLICT DO NOTHING;
  -- For the overview. Rows from before have none of the four.
  ALTER TABLE runs ADD COLUMN cause text;
  ALTER TABLE pendings ADD COLUMN terms text;
  ALTER TABLE pendings ADD COLUMN starter text;
  ALTER TABLE pendings ADD COLUMN opened_at bigint;
  CREATE INDEX troubled_runs ON runs (changed_at) WHERE status IN ('failed', 'stopped') OR degraded;
  CREATE INDEX pools_by_day ON pools (substr(pool, 1, 15));
  CREATE TABLE late_answers (run text, attempt text, answer text NOT NULL, PRIMARY KEY (run, attempt));
  CREATE VIEW live_owners AS SELECT id FROM owners WHERE lease_until > 0;
  ALTER TABLE pools ADD COLUMN ceilings float8[];
  CREATE TABLE listings (name text COLLATE "C" PRIMARY KEY, kind text, digest text, is_missing boolean NOT NULL);
  CREATE TABLE secrets (id text COLLATE "C" PRIMARY KEY, sealed text, changed_at bigint NOT NULL);
  ALTER TABLE tokens ADD COLUMN from_cli boolean NOT NULL DEFAULT false;
  ALTER TABLE tokens ADD COLUMN made_by text;
  ALTER TABLE past_usage ADD COLUMN assumed_usd float8 NOT NULL DEFAULT 0;
  CREATE INDEX assumed_calls ON calls (run, cost_usd) WHERE estimated AND settled;
  CREATE TABLE marks (
    ledger text, topic text, place int, digest text,
    context text NOT NULL, run text NOT NULL, call text NOT NULL, note text NOT NULL,
    PRIMARY KEY (ledger, topic, place)
  );
  CREATE INDEX marks_by_digest ON marks (ledger, topic, digest, place);
  CREATE INDEX marks_by_context ON marks (context, run);
  CREATE TABLE sign_ins (
    id text PRIMARY KEY, agent text NOT NULL, slot text NOT NULL, revision int NOT NULL, sealed text,
    holder text, machine text, pid int, held_until bigint
  );
  CREATE TABLE workspaces (
    context text, place text, member text NOT NULL, agent text NOT NULL, version text NOT NULL,
    machine text NOT NULL, uncarried text, tree text, seal text, calls text NOT NULL, form text NOT NULL,
    lost_to text NOT NULL, PRIMARY KEY (context, place)
  );
  CREATE TABLE workspace_objects (context text, place text, id text, bytes bytea NOT NULL, PRIMARY KEY (context, place, id));
  CREATE TABLE sign_in_states (hash text PRIMARY KEY, sealed text NOT NULL, expires_at bigint NOT NULL);
  CREATE TABLE probes (id int PRIMARY KEY, bytes bytea NOT NULL);
  CREATE TABLE usage_totals (LIKE past_usage INCLUDING ALL);
  CREATE INDEX usage_by_caller ON usage_totals (caller, day);
  CREATE TABLE recent_posts (anchor text, at bigint, run text, call text, json text NOT NULL, PRIMARY KEY (anchor, at, run, call));
  CREATE INDEX posts_by_age ON recent_posts (at);
  CREATE TABLE recent_bodies (digest text PRIMARY KEY, at bigint NOT NULL);
  CREATE INDEX bodies_by_age ON recent_bodies (at);
  CREATE TABLE actions (id text PRIMARY KEY, claim text NOT NULL, at bigint NOT NULL, sealed text);
  CREATE INDEX actions_by_age ON actions (at);
  CREATE TABLE assumed_totals (pool text PRIMARY KEY, total float8 NOT NULL);
  CREATE TABLE uncounted_calls (run bigint, message text, is_taken boolean NOT NULL DEFAULT false, PRIMARY KEY (run, message));
  CREATE INDEX taken_calls ON uncounted_calls (is_taken) WHERE is_taken;
  CREATE FUNCTION note_call() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO dept.uncounted_calls VALUES (new.run, new.message); RETURN NULL; END $$;
  CREATE TRIGGER call_made AFTER INSERT ON calls FOR EACH ROW EXECUTE FUNCTION note_call();
  INSERT INTO uncounted_calls (run, message) SELECT run, message FROM calls WHERE NOT settled;
  INSERT INTO usage_totals SELECT day, name, member, agent, caller, model, sum(calls), sum(input_tokens), sum(output_tokens),
      sum(cost_usd), count(CASE WHEN estimated THEN 1 END) > 0, sum(assumed_usd)
    FROM (
      SELECT * FROM past_usage UNION ALL
      SELECT day, name, member, agent, coalesce(calls.caller, ''), model, 1, input_tokens, output_tokens, calls.cost_usd,
        estimated, CASE WHEN estimated THEN calls.cost_usd ELSE 0 END
      FROM calls JOIN runs ON runs.number = calls.run WHERE settled
    ) AS all_usage GROUP BY 1, 2, 3, 4, 5, 6;
  INSERT INTO assumed_totals SELECT pool, sum(amount) FROM calls CROSS JOIN draws
    WHERE estimated AND settled AND draws.run = calls.run AND key = message GROUP BY pool;
  -- One with no kept_at is a draft.
  CREATE TABLE memories (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text NOT NULL UNIQUE, scope text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL UNIQUE, agent text NOT NULL, caller text, team text NOT NULL, run text NOT NULL,
    kept_at bigint, outside text
  );
  CREATE INDEX memories_by_scope ON memories (scope, number) WHERE kept_at IS NOT NULL;
  CREATE INDEX memory_drafts ON memories (run) WHERE kept_at IS NULL;
  CREATE TABLE memory_texts (
    number bigint PRIMARY KEY REFERENCES memories ON DELETE CASCADE, vars text NOT NULL, text text NOT NULL, terms tsvector NOT NULL
  );
  -- Statistics keep samples of a column, which would outlast an erasure.
  ALTER TABLE memories ALTER digest SET STATISTICS 0, ALTER outside SET STATISTICS 0;
  ALTER TABLE memory_texts ALTER vars SET STATISTICS 0, ALTER text SET STATISTICS 0, ALTER terms SET STATISTICS 0;
  CREATE VIEW whole_memories AS SELECT memories.*, vars, text FROM memories JOIN memory_texts USING (number);
  CREATE INDEX memory_terms ON memory_texts USING gin (terms) WITH (fastupdate = off);
  -- The planner takes any term to be in a share of all rows, and would start workers or compile the query for it.
  CREATE FUNCTION find_memories(term text) RETURNS SETOF bigint LANGUAGE plpgsql STABLE ROWS 10
    SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 AS
    $$ BEGIN RETURN QUERY SELECT number FROM dept.memory_texts WHERE terms @@ CAST(term AS tsquery); END $$;
  CREATE TABLE memory_erasures (key text PRIMARY KEY, erased_at bigint NOT NULL);
  CREATE TABLE outlines (run bigint, id int, json text NOT NULL, PRIMARY KEY (run, id));
  CREATE TABLE triggers (
    slug text PRIMARY KEY, schedule text, timezone text, next_at bigint, wake_at bigint,
    revision bigint NOT NULL DEFAULT 0, paused_by text, job uuid
  );
  CREATE TABLE firings (
    key text PRIMARY KEY, slug text NOT NULL, source text NOT NULL, at bigint NOT NULL, outcome text NOT NULL,
    reason text, note text, run text
  );
  CREATE INDEX firings_by_trigger ON firings (slug, at);
  CREATE INDEX firings_by_outcome ON firings (slug, outcome, at);
  CREATE TABLE notifications (
    number bigint GENERATED ALWAYS AS IDENTITY UNIQUE, id text PRIMARY KEY, channel text NOT NULL, recipient text NOT NULL,
    thread text NOT NULL, run text, pending text, json text NOT NULL, status text NOT NULL, error text,
    created_at bigint NOT NULL, sent_at bigint, message text, receipt text, revision int NOT NULL DEFAULT 0,
    shown int NOT NULL DEFAULT 0, spent_usd float8, job uuid
  );
  ALTER TABLE runs ADD COLUMN is_trial boolean NOT NULL DEFAULT false;
  -- A run is indexed when it is at rest and run_texts has read its events up to the last.
  ALTER TABLE runs ADD COLUMN is_indexed boolean NOT NULL DEFAULT false;
  CREATE INDEX unindexed_runs ON runs (number) WHERE is_indexed = false;
  CREATE TABLE run_texts (number bigint PRIMARY KEY, indexed_id int NOT NULL, preview text NOT NULL, terms text NOT NULL);
  CREATE INDEX run_terms ON run_texts USING gin (array_to_tsvector(string_to_array(terms, ' ')))
    WITH (gin_pending_list_limit = 512);
  ALTER INDEX run_terms ALTER 1 SET STATISTICS 0;
  ALTER TABLE run_texts ALTER preview SET STATISTICS 0, ALTER terms SET STATISTICS 0;
  -- With too little memory it would note only the pages that match, and check each of their rows.
  CREATE FUNCTION find_runs(query text) RETURNS SETOF bigint LANGUAGE plpgsql STABLE ROWS 100
    SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 SET work_mem = '64MB' AS
    $$ BEGIN
      RETURN QUERY SELECT number FROM dept.run_texts WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(query AS tsquery);
    END $$;
  ${NOTIFICATION_INDEXES}
  ${JOB_TRIGGERS}
  `,
];
